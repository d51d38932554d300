// All that the page knows. Actions change it through `update`, and what is drawn follows by `watch`.

export const state = {
  // As the server last told it.
  progress: null,
  card: null, // only the analyst's own action replaces one
  standing: null, // the verdict that the card's row has, which others may change meanwhile
  seen: null, // the session's version when the card, or a later `standing`, was shown
  openFor: null, // who else has the card's row open

  // Where the analyst is.
  view: "card", // or "list"
  visit: null, // while the card is not the queue's: {row, view} to go back to
  seenFrom: Infinity, // when the card had been on show for a glance

  // What the analyst has done and the session does not have, by row: {note, tag, others, ends, mark, hadTag, seen}.
  drafts: {},

  // The one action under way, and how the last one ended.
  armed: null, // the command whose key was just pressed, until it is clear that no word follows
  request: null, // {what, doing, writes}
  step: null, // the last that this page saved or undid
  receipt: null, // {text, verdict}
  heldBack: null, // why a press was not taken
  conflict: null, // an answer that the server held back: {headline, advice, changed}
  failure: null, // {headline, text}
  connection: "fine", // or "slow", "lost" or "refused"
};

const watchers = [];

/** Call `draw(state)` whenever one of these keys changes, once the session is known. */
export function watch(keys, draw, { early = false } = {}) {
  watchers.push({ keys, draw, early });
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  const first = !state.progress && changes.progress;
  Object.assign(state, changes);
  for (const { keys, draw, early } of watchers) {
    if (first || ((state.progress || early) && keys.some((key) => changed.includes(key)))) draw(state);
  }
}

export const draftOf = (row) => state.drafts[row] ?? {};

/** The drafts with some rows' fields changed. A field that is undefined goes, and with null all do. */
export function redrafted(changes) {
  const drafts = { ...state.drafts };
  for (const [row, fields] of Object.entries(changes)) {
    const kept = Object.entries(fields ? { ...drafts[row], ...fields } : {}).filter(([, value]) => value !== undefined);
    if (kept.length) drafts[row] = Object.fromEntries(kept);
    else delete drafts[row];
  }
  return drafts;
}

export const redraft = (row, fields) => update({ drafts: redrafted({ [row]: fields }) });

/** The rows whose draft has one of these fields. */
export const drafted = (...fields) =>
  Object.keys(state.drafts).map(Number).filter((row) => fields.some((field) => field in state.drafts[row]));
