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
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...present(children));
  if (focused) element.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

/**
 * Show an element with these children, or hide it when there are none. Children that look as they
 * did are left alone, so that a screen reader tells of them once and a click on them is not lost.
 */
export function announce(element, ...children) {
  const next = h("div", children);
  const same = (child, at) => child.isEqualNode(element.childNodes[at]);
  if (next.childNodes.length !== element.childNodes.length || ![...next.childNodes].every(same)) {
    fill(element, [...next.childNodes]);
  }
  element.hidden = !element.hasChildNodes();
}

export const key = (name) => h("kbd", { "aria-hidden": true }, name);

export const number = (count) => count.toLocaleString("en-US");

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export function percent(share) {
  if (share > 0 && share < 0.0001) return "<0.01%";
  return `${Number((share * 100).toPrecision(share > 0.99 ? 4 : 2))}%`;
}

export const when = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
