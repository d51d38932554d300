// Where a feature plugs in: a panel beside the card, an alert above it, the bar, or a sheet over it.

import { glanceAnew } from "./desk.js";
import { announce, byId, fill, h } from "./dom.js";
import { command, focusStage } from "./keys.js";
import { update, watch } from "./state.js";

/** `draw(state)` gives the children, or nothing to hide it. Panels stand in the order of import. */
export function panel(id, keys, draw) {
  const element = byId("panels").appendChild(h("section", { id, hidden: "" }));
  watch(keys, (state) => announce(element, draw(state)));
}

/** The same for a banner, which stays in view. `tone` is "danger", "caution" or "plain". */
export function alert(id, tone, keys, draw, { overSheets = tone === "danger", ...options } = {}) {
  const element = h(`div.banner.${tone}`, { id, role: "alert", hidden: "" });
  byId(overSheets ? "dangers" : "alerts").append(element);
  watch(keys, (state) => announce(element, draw(state)), options);
}

/** A command with a button in the bar. */
export function barCommand(label, given) {
  const button = h("button.ghost", { "aria-keyshortcuts": given.key, onclick: () => given.run() }, label);
  command(given);
  byId("theme").before(button);
  return button;
}

const sheet = byId("sheet");

/** `width` is "wide" or "narrow". The dangers come along, as a sheet hides all else. */
export function openSheet(title, width, ...children) {
  sheet.className = width;
  fill(byId("sheet-title"), title);
  fill(byId("sheet-body"), children);
  byId("sheet-body").before(byId("dangers"));
  sheet.showModal();
  focusStage();
}

export const closeSheet = () => sheet.close();

byId("sheet-close").addEventListener("click", closeSheet);
sheet.addEventListener("mousedown", ({ target }) => target === sheet && closeSheet());
sheet.addEventListener("close", () => {
  if (sheet.open) return; // it was opened again before this event came
  byId("alerts").prepend(byId("dangers"));
  if (document.activeElement.matches(".stage")) focusStage();
  glanceAnew();
});

/** Run a job that reads, and tell why if it fails. */
export async function attempt(headline, job) {
  try {
    await job();
  } catch (error) {
    if (!error.outcome) throw error;
    update({ failure: { headline, text: `${error.message}.` } });
  }
}
