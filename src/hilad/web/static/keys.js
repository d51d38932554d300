// Keys, and the rule that tells a command from a word typed outside its field.

import { byId } from "./dom.js";
import { state, update } from "./state.js";

// Keys that follow each other this closely are one run: a command, or else typing, even slow.
const QUIET_MS = 500;
const PLACES = { BracketLeft: "[", BracketRight: "]", Comma: ",", Period: "." };
const NAMES = { Escape: "Esc", ArrowDown: "↓", ArrowUp: "↑" };

export const commands = [];

/**
 * Add a command: {key, text, run(pressedAt)}, and optionally
 * - view: the only one in which it works;
 * - adjusts: it changes nothing but drafts, so it can begin a run, and be taken back if that is a word;
 * - records: it changes the session, so it waits until no other key follows;
 * - repeats: a held key runs it again.
 */
export function command(given) {
  commands.push(given);
  return given;
}

/** A letter of another script counts as the key in its place on a Latin keyboard. */
function nameOf({ key, code, ctrlKey, metaKey, altKey }) {
  if (key === "Enter" && (ctrlKey || metaKey)) return "Ctrl+Enter";
  // Many keyboards need AltGr or Option for a bracket.
  if (metaKey || (altKey ? !Object.values(PLACES).includes(key) : ctrlKey)) return null;
  if (/^[\p{L}\p{M}]$/u.test(key) && !/\p{Script=Latin}/u.test(key)) return PLACES[code] ?? code.replace("Key", "");
  return NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
}

let run = null; // {text, commands, drafts, typing}
let quiet;

function endRun() {
  clearTimeout(quiet);
  run = null;
  update({ armed: null });
}

/** A word was meant for the note, so it goes there, and whatever its letters adjusted is put back. */
function takeAsTyping() {
  run.typing = true;
  update({ armed: null, drafts: run.drafts });
  const note = byId("note");
  if (state.view !== "card" || note.disabled) return;
  note.focus();
  note.value = `${note.value} ${run.text}`.trimStart();
  note.dispatchEvent(new Event("input"));
}

function character(event, found) {
  if (!run && !found && !/\p{L}/u.test(event.key)) return; // Space scrolls, or presses a button
  event.preventDefault();
  if (event.repeat) return found?.repeats && found.run();
  if (found?.records && found === state.armed) return; // a double press is one
  run ??= { text: "", commands: [], drafts: state.drafts };
  const fits = found && !run.typing && run.commands.every((each) => each.adjusts && (found.adjusts || found.records));
  run.text += event.key;
  run.commands.push(found);
  clearTimeout(quiet);
  quiet = setTimeout(() => {
    endRun();
    if (fits && found.records) found.run(event.timeStamp);
  }, QUIET_MS);
  if (!fits) takeAsTyping();
  else if (found.records) update({ armed: found });
  else found.run();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || !event.key || ["Shift", "AltGraph", "CapsLock"].includes(event.key)) return;
  // A held Enter would click a focused button over and over.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  const elsewhere = byId("sheet").open || event.target.matches("input:not([type=checkbox]), select");
  const name = elsewhere ? null : nameOf(event);
  const found = commands.find(({ key, view = state.view }) => key === name && view === state.view);
  if (name && [...event.key].length === 1) return character(event, found);
  const cancels = state.armed && name === "Esc";
  if (!state.armed || cancels || name === "Backspace" || elsewhere) endRun();
  if (!found || cancels) return;
  event.preventDefault();
  if (!event.repeat || found.repeats) found.run(event.timeStamp);
});

/** Give the keys back to what is on show, without the ring that tabbing to it draws. */
export function focusStage() {
  const element = byId(byId("sheet").open ? "sheet-body" : state.view);
  element.classList.add("handed-focus");
  element.addEventListener("blur", () => element.classList.remove("handed-focus"), { once: true });
  element.focus({ preventScroll: true });
}

// A button or box that the mouse pressed keeps no focus, or Space, meant to scroll, would press it
// again. And the second click of a double click is no second decision.
document.addEventListener("click", (event) => {
  const control = event.detail && event.target.closest("button, label:has([type=checkbox])");
  if (!control) return;
  if (event.detail > 1 && control.matches("[data-records]")) event.stopPropagation();
  endRun();
  if (control.matches("button")) focusStage();
  else setTimeout(focusStage); // a label hands the focus to its box after this
}, { capture: true });
