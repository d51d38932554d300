// Runs the review page, unchanged, in a frame. That keeps its keys and styles apart from Jupyter's.
// Its files and the replies to its `fetch` come from the kernel, as messages of the widget.

const ASK_AGAIN_MS = 4000;
const TYPES = { js: "text/javascript", css: "text/css", svg: "image/svg+xml" };
// These speak of a terminal and its flags, so the line above the frame stands in for them.
const ADAPTED = "#theme, #unkept, [data-waiting] #offline { display: none !important; }";

const unique = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Calls to the kernel. Every view of a widget gets every reply, and takes only its own. */
function connect(model, signal) {
  const waiting = new Map();
  const take = (message, buffers) => waiting.get(message.call)?.({ ...message, body: buffers?.[0] });
  listen(model, "msg:custom", take, signal);
  return (message, giveUp) => {
    const call = unique();
    return new Promise((resolve, reject) => {
      waiting.set(call, resolve);
      giveUp?.addEventListener("abort", reject);
      model.send({ ...message, call });
    }).finally(() => waiting.delete(call));
  };
}

function listen(model, event, run, signal) {
  model.on(event, run);
  signal.addEventListener("abort", () => model.off(event, run));
}

/** The page as one document whose files are blobs. It may load nothing else. */
function assembled(files, signal) {
  const blobs = Object.fromEntries(Object.entries(files).map(([address, text]) =>
    [address, URL.createObjectURL(new Blob([text], { type: TYPES[address.split(".").pop()] }))]));
  signal.addEventListener("abort", () => Object.values(blobs).forEach(URL.revokeObjectURL));
  const page = new DOMParser().parseFromString(files["/static/index.html"], "text/html");
  const nonce = unique();
  const made = (tag, properties) => Object.assign(page.createElement(tag), properties);
  const modules = [...page.querySelectorAll("script")].map((script) => (script.remove(), blobs[script.getAttribute("src")]));
  for (const name of ["href", "src"]) {
    for (const element of page.querySelectorAll(`[${name}^="/static/"]`)) element.setAttribute(name, blobs[element.getAttribute(name)]);
  }
  const imports = Object.fromEntries(Object.entries(blobs).map(([address, blob]) => [`page${address}`, blob]));
  const inline = [made("script", { type: "importmap", text: JSON.stringify({ imports }) }), made("style", { textContent: ADAPTED })];
  for (const element of inline) element.setAttribute("nonce", nonce);
  const own = `blob: 'nonce-${nonce}'`;
  const policy = `default-src 'none'; script-src ${own}; style-src ${own}; img-src blob:; base-uri 'none'; form-action 'none'`;
  page.head.prepend(made("meta", { httpEquiv: "Content-Security-Policy", content: policy }), ...inline);
  return { html: `<!doctype html>${page.documentElement.outerHTML}`, modules };
}

/** By the notebook's ink, since each front end names its themes otherwise. */
function themeOf(element) {
  const [red, green, blue] = getComputedStyle(element).color.match(/[\d.]+/g) ?? [];
  return Number(red) + Number(green) + Number(blue) > 384 ? "dark" : "light";
}

function advice({ gone, loaded, paused, focused, kept }) {
  if (gone) return "The kernel behind this card has stopped. Run the cell again.";
  if (!loaded) return "Waiting for the kernel. If it was restarted, run the cell again.";
  if (paused) return "A cell is running. The card goes on when it ends.";
  const keys = focused ? "Keys go to the card. Click outside it to give them back." : "Click the card to use its keys.";
  return kept ? keys : `${keys} Verdicts end with the kernel, as the session has no path.`;
}

function render({ model, el }) {
  const ended = new AbortController();
  const { signal } = ended;
  const ask = connect(model, signal);
  const frame = Object.assign(document.createElement("iframe"), { title: "hilad review" });
  const line = Object.assign(document.createElement("p"), { role: "status" });
  frame.style.cssText = "display: block; box-sizing: border-box; width: 100%; border: 1px solid #8885; border-radius: 6px";
  line.style.cssText = "margin: 0.3em 0; font-size: 0.9em; color: var(--jp-content-font-color1, inherit); opacity: 0.8";
  el.append(line);

  const state = {};
  function update(changes = {}) {
    Object.assign(state, changes);
    if (line.textContent !== advice(state)) line.textContent = advice(state);
    frame.style.height = `${model.get("height")}px`;
    frame.style.opacity = state.gone ? 0.45 : "";
    frame.style.borderColor = state.focused ? "#e05a2b" : "#8885";
    const root = frame.contentDocument?.documentElement;
    if (!root) return;
    root.inert = Boolean(state.gone);
    root.dataset.theme = themeOf(line);
    root.toggleAttribute("data-waiting", Boolean(state.paused || state.gone));
  }

  async function carried(url, { method = "GET", headers, body = "", signal: late } = {}) {
    const giveUp = new AbortController();
    // A request that waits for a cell is not lost, however long that runs.
    const check = () => (state.paused && !signal.aborted ? setTimeout(check, ASK_AGAIN_MS) : giveUp.abort());
    late?.addEventListener("abort", check);
    const reply = await ask({ url, method, headers: [...new Headers(headers)], body }, giveUp.signal);
    return new Response(reply.body?.byteLength ? reply.body : null, reply);
  }

  /** A frame loads anew whenever its cell is moved. */
  function start(modules) {
    const { contentWindow: inner, contentDocument: page } = frame;
    inner.fetch = carried;
    // A hidden page seldom polls, which spares the kernel while the analyst is elsewhere.
    Object.defineProperty(page, "hidden", { get: () => !page.hasFocus() });
    // Cookies would be Jupyter's, and would bring the theme of some other review.
    Object.defineProperty(page, "cookie", { get: () => "", set() {} });
    for (const event of ["focus", "blur"]) inner.addEventListener(event, () => update({ focused: page.hasFocus() }));
    page.head.append(...modules.map((src) => Object.assign(page.createElement("script"), { type: "module", src })));
    update({ loaded: true, focused: false });
  }

  async function load() {
    while (!signal.aborted && !state.gone) {
      const reply = await ask({}, AbortSignal.timeout(15 * ASK_AGAIN_MS)).catch(() => new Promise((go) => setTimeout(go, ASK_AGAIN_MS)));
      if (!reply || signal.aborted) continue;
      const { html, modules } = assembled(JSON.parse(new TextDecoder().decode(reply.body)), signal);
      frame.addEventListener("load", () => frame.contentDocument.URL === "about:srcdoc" && start(modules));
      frame.srcdoc = html;
      line.after(frame);
      return update({ kept: reply.kept });
    }
  }

  listen(model, "msg:custom", ({ paused, call }) => {
    if (paused === undefined) return;
    update({ paused });
    // On focus the page looks for changes, such as those that the cell made.
    if (!paused && !call) frame.contentWindow?.dispatchEvent(new Event("focus"));
  }, signal);
  for (const event of ["comm_live_update", "comm:close"]) listen(model, event, () => update({ gone: true }), signal);
  listen(model, "change:height", () => update(), signal);
  const themes = new MutationObserver(() => update());
  for (const element of [document.documentElement, document.body]) themes.observe(element, { attributes: true });

  update();
  load();
  return () => (themes.disconnect(), frame.remove(), ended.abort());
}

export default { render };
