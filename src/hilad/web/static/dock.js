// Under the card: its fields and buttons, what became of the last answer, and what is not saved.

import { answer, fields, ownNote, redo, undo } from "./desk.js";
import { announce, byId, counted, fill, h } from "./dom.js";
import { command, focusStage } from "./keys.js";
import { mark, rowLink } from "./parts.js";
import { stored } from "./seat.js";
import { draftOf, drafted, redraft, state, update, watch } from "./state.js";

const [note, tag, others] = ["note", "tag", "others"].map(byId);
const onCard = (key, text, run, more) => command({ key, text, run, view: "card", ...more });

const buttons = new Map([
  ["anomaly", onCard("A", "Anomaly", (at) => answer("anomaly", at), { records: true })],
  ["nominal", onCard("N", "Nominal: nothing is wrong with this row", (at) => answer("nominal", at), { records: true })],
  ["skip", onCard("S", "Skip, with no verdict", (at) => answer("skip", at), { records: true })],
  ["undo", command({ key: "U", text: "Undo your last answer", run: undo, records: true })],
]);
for (const [id, { run }] of buttons) byId(id).addEventListener("click", (event) => run(event.timeStamp));

command({ key: "Z", text: "Redo what you undid", run: redo, records: true });
byId("redo").addEventListener("click", redo);

onCard("M", "Write a note; Enter leaves the field", () => note.focus());
onCard("T", "Tag the kind of anomaly", () => tag.focus());
onCard("C", "Answer for the copies or the group too, or not", () => byId("scope").hidden || others.click(), { adjusts: true });

const hasText = (row) => drafted("note", "tag").includes(row);
const saveText = (event) => answer(state.standing.verdict, event.timeStamp);

for (const field of [note, tag]) {
  field.addEventListener("input", () => {
    const unchanged = field.value === (field === note ? ownNote(state.standing) : state.standing?.tag ?? "");
    redraft(state.card.id, { [field.id]: unchanged ? undefined : field.value });
  });
  field.addEventListener("keydown", (event) => !event.isComposing && ["Enter", "Escape"].includes(event.key) && focusStage());
}
others.addEventListener("change", () => redraft(state.card.id, { others: others.checked }));

watch(["card", "standing", "drafts", "request"], ({ card, standing, request }) => {
  const shown = fields();
  for (const field of [note, tag]) {
    if (field.value !== shown[field.id]) field.value = shown[field.id];
    Object.assign(field, { disabled: !card, readOnly: Boolean(request?.writes) });
  }
  const count = shown.grouped ? standing.rows - 1 : card?.copies.count;
  byId("scope").hidden = !count;
  others.checked = shown.others;
  fill(byId("scope-text"), count && (shown.grouped
    ? `Change the ${counted(count, "row")} answered with it too`
    : `Answer for its ${counted(count, "exact copy", "exact copies")} too`));
});

watch(["card", "progress", "request", "seenFrom", "armed"], ({ card, progress, request, seenFrom, armed }) => {
  for (const [id, own] of buttons) {
    const possible = Boolean(id === "undo" ? progress.undo : card);
    byId(id).ariaDisabled = !possible || Boolean(request) || (id !== "undo" && seenFrom === Infinity);
    byId(id).classList.toggle("waiting", possible);
    byId(id).classList.toggle("pressed", possible && armed === own);
  }
  byId("undo").title = progress.undo ? `Undo: ${progress.undo.text}` : "";
  Object.assign(byId("redo"), { hidden: !progress.redo, title: progress.redo ? `Redo: ${progress.redo.text}` : "" });
});

watch(["progress"], ({ progress }) => announce(byId("tags"), progress.tags.map(([value]) => h("option", { value }))));

watch(["request", "receipt", "heldBack", "connection", "view"], ({ request, receipt, heldBack, connection, step, view }) => {
  const idle = !step && (view === "card" ? "Is this row worth acting on?" : "Mark rows, then save them together.");
  const text = request?.writes ? (connection === "fine" ? `${request.doing}…` : "Not confirmed yet.") : receipt?.text ?? idle;
  fill(byId("receipt"), receipt?.verdict && mark(receipt.verdict), text, heldBack && h("span.held", heldBack));
});

watch(["card", "standing", "drafts", "view"], ({ card, standing, view }) => {
  const own = view === "card" ? card?.id : null;
  const discard = (row) => h("button.link", {
    "aria-label": `Discard the note on row ${row}`, onclick: () => redraft(row, { note: undefined, tag: undefined }),
  }, "Discard");
  const left = drafted("note", "tag").filter((row) => row !== own);
  const marks = view === "card" ? drafted("mark").length : 0;
  announce(byId("unsaved"),
    standing && hasText(own) && h("li", "Your change to this row is not saved.",
      h("button.link", { onclick: saveText, "data-records": "" }, `Save it as ${standing.verdict}`), discard(own)),
    left.map((row) => h("li", "Not saved:", rowLink(row),
      h("bdi.cut", [draftOf(row).tag, draftOf(row).note].filter(Boolean).join(" · ") || "text removed"), discard(row))),
    marks > 0 && h("li", "Not saved:",
      h("button.link", { onclick: () => update({ view: "list" }) }, `${counted(marks, "mark")} in the list`)));
});

// Drafts outlive a reload, and the browser asks before a tab with any is closed.
let restored = false;
watch(["drafts"], ({ drafts, progress }) => {
  const name = `hilad-drafts-${progress.identity}`;
  if (restored) return stored((kept) => kept.setItem(name, JSON.stringify(drafts)));
  restored = true;
  update({ drafts: stored((kept) => JSON.parse(kept.getItem(name))) ?? drafts });
});
addEventListener("beforeunload", (event) => {
  if (state.request?.writes || drafted("note", "tag", "mark").length) event.preventDefault();
});
