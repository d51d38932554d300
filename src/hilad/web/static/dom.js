// Build elements. Strings become text nodes, so nothing from a table is ever parsed as markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function built(element, classes, parts) {
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...present(parts));
  return element;
}

/** h("p.quiet", {optional: "attributes"}, ...children) */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return built(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return built(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/** Replace an element's children. Focus stays with the child of the same `data-key`. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...present(children));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** Show a banner with these children, or hide it when there are none. */
export function announce(banner, ...children) {
  fill(banner, children);
  banner.hidden = !banner.hasChildNodes();
}

export const number = (count) => count.toLocaleString("en-US");

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export function percent(share) {
  if (share > 0 && share < 0.0001) return "<0.01%";
  return `${Number((share * 100).toPrecision(share > 0.99 ? 4 : 2))}%`;
}

export const when = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
