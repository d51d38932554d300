// The analyst's actions. One is under way at a time, and a failure leaves card and drafts as they were.

import { get, post } from "./api.js";
import { draftOf, redrafted, state, update } from "./state.js";

// A press this soon after a card is painted was meant for the card before it.
const GLANCE_MS = 300;
let glance;

/** Take no verdict until the card has been on show for a glance. A hidden tab paints no frame. */
export function glanceAnew() {
  clearTimeout(glance);
  update({ seenFrom: Infinity });
  requestAnimationFrame(() => {
    clearTimeout(glance);
    glance = setTimeout(() => update({ seenFrom: performance.now() }), GLANCE_MS);
  });
}

const newer = (progress) => (state.progress?.version > progress.version ? state.progress : progress);

/** Put a reply's card on show, together with other changes. */
export function show({ progress, card, error }, changes = {}) {
  glanceAnew();
  const failure = error ? { failure: { headline: "The next row could not be shown:", text: `${error}.` } } : {};
  const { standing = null, seen = null, open_for: openFor = null } = card ?? {};
  update({ progress: newer(progress), card, standing, seen, openFor, visit: null, ...failure, ...changes });
}

const OUTCOMES = { refused: "was not", unknown: "may not have been" };

async function act(request, job, headline) {
  if (state.request) return update({ heldBack: `A press was not taken while ${state.request.what} was under way.` });
  update({ request, heldBack: null, ...(request.writes && { receipt: null, conflict: null }) });
  try {
    await job();
  } catch (error) {
    if (!error.outcome) throw error;
    update({ failure: { headline: headline(OUTCOMES[error.outcome]), text: `${error.message}.` } });
  } finally {
    update({ request: null });
  }
}

const sentence = (text) => text[0].toUpperCase() + text.slice(1);

/** Show the card's row as it is now. Its drafts stay. */
const showAnew = async () => show(await get("review", { row: state.card?.id }), { visit: state.visit });

/**
 * Change the session. `what` names the change, and `then` takes the reply: by default it shows the
 * reply's card. `drafts` are those that the change saves. If rows have changed since they were seen,
 * `ifHeldBack` takes the reply that tells how, and may return what to advise.
 */
export function write({ what, path, body = {}, drafts = [], verbs = ["Saving", "saved"], then = show, ifHeldBack = showAnew }) {
  const [[doing, done], undoes] = [verbs, path === "undo"];
  return act({ what, doing, writes: true }, async () => {
    const view = await post(path, body).catch(async (error) => {
      if (!error.conflict) throw error;
      const advice = await ifHeldBack(error.conflict) ?? "Look at what stands now, and answer again to go ahead.";
      const headline = `${sentence(what)} was held back, as a verdict has changed meanwhile.`;
      update({ conflict: { headline, advice, changed: error.conflict.changed }, failure: null });
    });
    if (!view) return;
    const { step, progress } = view;
    const word = undoes ? "Undone" : progress.resume ? "Saved" : "Noted";
    const receipt = step && { text: `${word}: ${step.text}.`, verdict: !undoes && !step.marks.length && step.answer.verdict };
    const left = redrafted(Object.fromEntries(drafts.map((row) => [row, null])));
    update({ progress: newer(progress), drafts: left, failure: null });
    await then(view);
    update({ step, receipt });
  }, (was) => `${sentence(what)} ${was} ${done}:`);
}

/** The analyst's own note on a row. Those of others are shown beside it, and never edited. */
export function ownNote(standing) {
  const notes = standing ? [[standing.who, standing.note], ...standing.other_notes] : [];
  return notes.find(([who]) => who === state.progress.who)?.[1] ?? "";
}

/** The card's fields and its box, as they are shown. */
export function fields({ card, standing } = state) {
  const grouped = standing?.rows > 1 && !card.series;
  const { note = ownNote(standing), tag = standing?.tag ?? "", others = grouped || !standing, ends } = draftOf(card?.id);
  const { ids, first, last } = card?.series ?? {};
  const moved = ids && ends?.every((end) => ids.includes(end));
  return { note, tag, others, grouped, ends: moved ? ends : ids && [ids[first], ids[last]] };
}

export function answer(verdict, pressedAt) {
  const { card, standing, visit } = state;
  if (!card) return;
  if (pressedAt < state.seenFrom && !state.request) {
    update({ heldBack: `That press came too soon: row ${card.id} is not answered.` });
    return glanceAnew(); // so that no run of presses gets through, however long
  }
  if (verdict === "skip" && standing) return goBack();
  const { note, tag, others, grouped, ends } = fields();
  const body = { id: card.id, verdict, ends, seen: state.seen };
  if (grouped) body.group = others;
  else if (others) body.copies_up_to = card.copies.last;
  if ("note" in draftOf(card.id)) body.note = note.trim();
  if (tag || standing?.tag) body.tag = tag.trim();
  return write({
    what: verdict === "skip" ? `the skip of row ${card.id}` : `row ${card.id}`,
    path: "verdicts",
    body,
    drafts: verdict === "skip" ? [] : [card.id], // a skip has no note, so that stays a draft
    then: (view) => show(view, { view: visit?.view ?? "card" }),
  });
}

/** The note and tag of an answer or mark, where the row does not have them anyway. */
const remarks = (given, had) => Object.fromEntries(
  ["note", "tag"].filter((name) => ![null, had?.[name] ?? ""].includes(given[name])).map((name) => [name, given[name]]));

/** A step that was undone, as drafts by row. */
function asDrafts({ step: { answer, marks, where }, card, progress }) {
  if (where) return {};
  if (marks.length) return Object.fromEntries(marks.map((mark) => [mark.id, { ...remarks(mark), mark: mark.verdict, seen: progress.version }]));
  const { id, copies_up_to, ends, group } = answer;
  const others = group ?? (card?.copies.count ? copies_up_to !== null : undefined);
  return { [id]: { ...remarks(answer, card?.standing), others, ends: ends ?? undefined } };
}

export async function undo() {
  const last = state.progress?.undo;
  if (!last && !state.request) {
    return update({ receipt: { text: "Nothing of yours to undo. Earlier verdicts can be changed in the history." } });
  }
  await write({
    what: last?.text,
    path: "undo",
    body: { action: last?.action },
    verbs: ["Undoing", "undone"],
    then: (view) => show(view, {
      drafts: redrafted(asDrafts(view)),
      view: view.step.marks.length ? "list" : "card",
    }),
  });
  if (state.failure) await catchUp({ anyway: true }); // what there is to undo may have changed
}

export function redo() {
  const last = state.progress?.redo;
  if (!last) return update({ receipt: { text: "Nothing to redo." } });
  const drafts = [last.answer, ...last.marks].map(({ id }) => id);
  return write({ what: last.text, path: "redo", body: { action: last.action }, drafts });
}

function look(row, changes) {
  return act({ what: "fetching a row", doing: "Fetching" }, async () => show(await get("review", { row }), changes),
    () => `${row === null ? "The next row" : `Row ${row}`} could not be shown:`);
}

/** Put a row on the card, and remember where the analyst was. */
export function visit(row) {
  const from = { row: state.card?.id ?? null, view: "card", ...state.visit };
  if (state.view === "list") from.view = "list";
  return look(row, { view: "card", visit: from.row === row && from.view === "card" ? null : from });
}

/** To the row that the queue was showing, unless that has a verdict by now. */
export async function goBack() {
  const { row = null, view = "card" } = state.visit ?? {};
  await look(row, { view });
  if (row !== null && !state.visit && state.standing) await look(null, { view });
}

/** Take in what others did to the session. It never replaces a card, but fills an empty place. */
export async function catchUp({ anyway = false } = {}) {
  const { card, progress, step } = state;
  const unchanged = () => state.card === card && state.step === step;
  try {
    const known = anyway ? {} : { since: progress?.version, activity: progress?.activity };
    const changes = await get("changes", { ...known, row: card?.id });
    if (!changes.progress || !unchanged()) return;
    const view = card ? null : await get("review");
    if (!unchanged()) return;
    if (view) return show(view);
    const { standing, open_for: openFor } = changes;
    const news = JSON.stringify(standing) !== JSON.stringify(state.standing);
    if (news) glanceAnew(); // a press that is under way was not meant for this
    update({ progress: newer(changes.progress), openFor, ...(news && { standing, seen: changes.progress.version }) });
  } catch (error) {
    if (!error.outcome) throw error;
    if (error.outcome !== "silent" && state.connection !== "refused" && !state.failure) {
      update({ failure: { headline: "The review could not be read:", text: `${error.message}.` } });
    }
  }
}
