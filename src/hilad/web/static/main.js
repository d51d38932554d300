// Wire keys and buttons to the desk, and keep in step with the session.

import * as desk from "./desk.js";
import { byId } from "./dom.js";
import { nudge, toggleAlone } from "./series.js";
import { openColumns, openExport, openHistory, openKeys } from "./sheets.js";

const POLL_MS = 1500;
const REPEATING = ["[", "]", ",", "."];
const sheet = byId("sheet");

// Key, what it does, its action, and the button that does the same.
const KEYS = [
  ["A", "Anomaly", (event) => desk.answer("anomaly", event), "anomaly"],
  ["N", "Nominal: nothing is wrong with this row", (event) => desk.answer("nominal", event), "nominal"],
  ["S", "Skip, with no verdict", (event) => desk.answer("skip", event), "skip"],
  ["U", "Undo your last answer", desk.undo, "undo"],
  ["M", "Write a note; Enter leaves the field", () => byId("note").focus()],
  ["T", "Tag the kind of anomaly", () => byId("tag").focus()],
  ["C", "Answer for the exact copies too, or not", () => byId("with-copies").click()],
  ["[", "Start the episode a reading earlier", () => nudge(0, -1)],
  ["]", "Start it later", () => nudge(0, 1)],
  [",", "End it earlier", () => nudge(1, -1)],
  [".", "End it later", () => nudge(1, 1)],
  ["O", "Answer for this reading only, or for its episode again", toggleAlone],
  ["/", "Find a column in a wide table", () => byId("find")?.select()],
  ["R", "Go to the rules", () => byId("rules").querySelector("button")?.focus()],
  ["H", "History", () => openHistory(), "open-history"],
  ["L", "List how each column was read", openColumns, "open-columns"],
  ["E", "Export", openExport, "open-export"],
  ["?", "These keys", () => openKeys(KEYS), "open-keys"],
  ["Esc", "Close, leave a field, or go back to the queue", desk.leaveVisit],
];

for (const [, , action, button] of KEYS) byId(button)?.addEventListener("click", action);

document.addEventListener("keydown", (event) => {
  // Many keyboards need AltGr or Option for a bracket.
  const modified = event.metaKey || (event.altKey ? !REPEATING.includes(event.key) : event.ctrlKey);
  if (modified || event.isComposing) return;
  if (event.target.matches("input:not([type=checkbox])")) {
    if (!sheet.open && ["Enter", "Escape"].includes(event.key)) desk.focusCard();
    return;
  }
  // A held Enter would click a focused button over and over.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  const pressed = event.key === "Escape" ? "Esc" : event.key?.toUpperCase();
  const action = KEYS.find(([key]) => key === pressed)?.[2];
  if (sheet.open) return;
  // Stray letters mean that a note is being typed outside its field.
  if (!action) return /^\p{L}$/u.test(event.key) && desk.glanceAnew();
  event.preventDefault();
  if (!event.repeat || REPEATING.includes(pressed)) action(event);
});

document.addEventListener("visit", ({ detail }) => {
  sheet.close();
  desk.focusCard();
  desk.visit(detail);
});
document.addEventListener("amend", ({ detail }) => desk.amend(detail));

byId("sheet-close").addEventListener("click", () => sheet.close());
sheet.addEventListener("mousedown", ({ target }) => target === sheet && sheet.close());
sheet.addEventListener("close", () => {
  if (document.activeElement === byId("card")) desk.focusCard();
  desk.glanceAnew();
});

byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});

addEventListener("beforeunload", (event) => desk.hasUnsavedText() && event.preventDefault());

async function poll() {
  if (!document.hidden && !desk.isBusy()) {
    byId("offline").hidden = await desk.catchUp().then(() => true, () => false);
  }
  setTimeout(poll, POLL_MS);
}

await desk.visit(null);
setTimeout(poll, POLL_MS);
