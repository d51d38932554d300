// The card on show, and everything that changes it. Only the analyst's own action replaces a card.

import { get, post } from "./api.js";
import { drawBlank, drawCard, drawStanding } from "./card.js";
import { announce, byId, counted, fill, h } from "./dom.js";
import { drawPanels } from "./panels.js";
import { mark } from "./parts.js";
import { refreshRules } from "./rules.js";
import { ends, setEnds } from "./series.js";

// A press this soon after a card is painted was meant for the card before it.
const GLANCE_MS = 300;

const buttons = ["anomaly", "nominal", "skip"].map(byId);
const [note, tag, withCopies] = ["note", "tag", "with-copies"].map(byId);
const drafts = new Map(); // unsaved notes and tags by row, kept while the analyst looks elsewhere
let card = null;
let given = {}; // the note and tag that the card came with, as its fields show them
let progress = null;
let returnTo = null; // the queue's row, while another is visited
let seenFrom = Infinity;
let glance;
let busy = false;

const tell = (...children) => fill(byId("receipt"), children);

/** The fields that the analyst changed. The others keep what the row already has. */
const edits = () => Object.fromEntries(
  [note, tag].filter(({ id, value }) => value !== given[id]).map(({ id, value }) => [id, value.trim()]));

function showProgress(latest) {
  if (progress && latest.version < progress.version) return;
  if (latest.version !== progress?.version) refreshRules(progress ? undefined : 0);
  progress = latest;
  drawPanels(progress);
  byId("undo").ariaDisabled = !progress.undo;
  byId("undo").title = progress.undo ? `Undo: ${progress.undo.text}` : "";
}

function show(view) {
  showProgress(view.progress);
  card = view.card;
  if (card) drawCard(card, returnTo !== null);
  else drawBlank(progress);
  for (const field of [note, tag]) {
    field.value = card?.standing?.[field.id] ?? "";
    given[field.id] = field.value;
    field.value = drafts.get(card?.id)?.[field.id] ?? field.value;
    field.disabled = !card;
  }
  const copies = card?.copies.count;
  byId("copies").hidden = !copies;
  withCopies.checked = !card?.standing;
  if (copies) fill(byId("copies-text"), `Answer for its ${counted(copies, "exact copy", "exact copies")} too`);

  byId("card").scrollTo(0, 0);
  scrollTo(0, 0);
  if (document.activeElement === document.body) focusCard();
  glanceAnew();
}

/** Take no verdict until the card has been on show for a glance. A hidden tab paints no frame. */
export function glanceAnew() {
  const allow = (from) => {
    clearTimeout(glance);
    seenFrom = from;
    for (const button of buttons) {
      button.ariaDisabled = !card || from === Infinity;
      button.classList.toggle("glancing", card !== null);
    }
  };
  allow(Infinity);
  requestAnimationFrame(() => {
    clearTimeout(glance);
    glance = setTimeout(() => allow(performance.now()), GLANCE_MS);
  });
}

/** Give the card the keys that scroll, without the ring that tabbing to it draws. */
export function focusCard() {
  const element = byId("card");
  element.classList.add("handed-focus");
  element.addEventListener("blur", () => element.classList.remove("handed-focus"), { once: true });
  element.focus({ preventScroll: true });
}

/** One request at a time. A failure leaves the card and its fields as they are. */
async function act(job, describe) {
  if (busy) return;
  busy = note.readOnly = tag.readOnly = true;
  if (card) drafts.set(card.id, edits());
  let failure = () => [];
  try {
    await job();
  } catch (error) {
    const [headline, advice] = describe(error.refused);
    failure = () => [h("strong", headline), ` ${error.message}. `, advice];
    tell();
  }
  for (const banner of ["failure", "sheet-failure"]) announce(byId(banner), failure());
  busy = note.readOnly = tag.readOnly = false;
}

const unsaved = (id) => (refused) => [
  `Row ${id} ${refused ? "was not saved" : "may not have been saved"}:`,
  "The row and your note are still here: give the verdict again to retry.",
];

export async function answer(verdict, event) {
  if (!card || busy) return;
  if (event.timeStamp < seenFrom) {
    byId("receipt").querySelector(".held")?.remove();
    byId("receipt").append(h("span.held", `That press came too soon: row ${card.id} is not answered.`));
    return glanceAnew(); // so that no run of presses gets through, however long
  }
  if (event.type === "click" && event.detail) focusCard(); // or Space, meant to scroll, would answer
  if (verdict === "skip" && card.standing) return visit(null);
  const { id, copies } = card;
  byId(verdict).classList.add("pressed");
  tell("Saving…");
  await act(async () => {
    const copies_up_to = withCopies.checked ? copies.last : null;
    const view = await post("verdicts", { id, verdict, copies_up_to, ends: ends(), ...edits() });
    if (verdict !== "skip") drafts.delete(id);
    returnTo = null;
    show(view);
    tell(mark(verdict), `Saved: ${view.step.text}.`);
  }, unsaved(id));
  byId(verdict).classList.remove("pressed");
}

/** Change a verdict from the history, which leaves the card where it is. */
export function amend({ id, verdict, done }) {
  return act(async () => {
    const { step } = await post("verdicts", { id, verdict });
    tell(mark(verdict), `Saved: ${step.text}.`);
    await Promise.all([done(), catchUp()]);
  }, unsaved(id));
}

export function undo() {
  if (!progress?.undo) return tell("Nothing of yours to undo. Earlier verdicts can be changed in the history.");
  return act(async () => {
    tell("Undoing…");
    const view = await post("undo", { action: progress.undo.action }).catch(async (error) => {
      if (error.refused) showProgress((await get("changes")).progress); // what to undo has changed
      throw error;
    });
    const { id, verdict, note, tag, copies_up_to } = view.step.answer;
    if (verdict !== "skip") drafts.set(id, { note, tag });
    returnTo = null;
    show(view);
    withCopies.checked = copies_up_to !== null;
    setEnds(view.step.answer.ends);
    tell(`Undone: ${view.step.text}.`);
  }, () => ["Undo failed:"]);
}

/** Put a row on the card, or with null the row that the queue was showing. */
export function visit(id) {
  return act(async () => {
    const view = await get("review", { row: id ?? returnTo });
    const home = returnTo ?? card?.id ?? null;
    returnTo = id === null || id === home ? null : home;
    show(view);
  }, () => ["The row could not be shown:"]);
}

export const leaveVisit = () => (returnTo !== null || card?.standing) && visit(null);

/** Take in what others did to the session. */
export async function catchUp() {
  const shown = card;
  const changes = await get("changes", { since: progress?.version, row: shown?.id });
  if (!changes.progress || card !== shown) return;
  showProgress(changes.progress);
  if (!card) {
    const view = await get("review");
    if (!card) show(view);
  } else if (JSON.stringify(card.standing) !== JSON.stringify(changes.standing)) {
    card.standing = changes.standing;
    drawStanding(card.standing);
  }
}

export const isBusy = () => busy;

export const hasUnsavedText = () => card !== null && Object.values(edits()).some(Boolean);
