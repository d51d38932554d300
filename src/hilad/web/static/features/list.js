// Many rows at a glance. Marks are drafts, until they are saved as one step.

import { getSlowly } from "../api.js";
import { glanceAnew, write } from "../desk.js";
import { byId, counted, fill, h, key, number } from "../dom.js";
import { command, focusStage } from "../keys.js";
import { choice } from "../parts.js";
import { closeSheet } from "../slots.js";
import { draftOf, drafted, redrafted, state, update, watch } from "../state.js";
import { paged, rowsTable } from "../tables.js";
import { steering } from "./steering.js";

const QUEUE = { title: "Next in the queue", path: "next" };
const UNMARKED = { mark: undefined, hadTag: undefined, seen: undefined };
let source = QUEUE;
let order = {};
let rows = []; // on show
let seen; // the session's version when they were fetched
let cursor = 0;

const [heading, about, count] = [h("h2"), h("div"), h("p.quiet", { role: "status" })];
const where = h("input", { id: "where", placeholder: "A slice, such as amount > 100", "aria-label": "Condition", autocomplete: "off", spellcheck: "false" });
const cover = h("input", { type: "checkbox", checked: "" });
const covering = h("label.scope.on-list", { hidden: "" }, cover, "A mark covers its row’s copies or episode");

const list = paged((offset) => getSlowly(source.path, { ...source.query, ...order, offset }), (page) => {
  [rows, seen, cursor] = [page.rows, page.seen, 0];
  fill(count, counted(page.total, "row"), page.held && ` among the ${number(page.held)} held`);
  covering.hidden &&= !rows.some((row) => row.covers);
  queueMicrotask(drawMarks);
  return rows.length > 0 && rowsTable(source.title, page, { order, sortBy, lead: "Verdict" });
});

/** Show any list that the server has: {title, path, query, about, slice}. */
export function openList(next) {
  [source, order] = [next, {}];
  closeSheet();
  fill(heading, h("bdi", source.title));
  fill(about, source.about, source.slice && steering(source.slice));
  where.value = source.query?.where ?? "";
  if (state.view === "list") reload(0);
  else update({ view: "list" });
  focusStage();
}

function reload(offset) {
  rows = [];
  fill(count);
  fill(list.element, h("p.quiet", "Fetching the rows…"));
  list.load(offset);
}

/** Ascending, descending, and then as at first. */
function sortBy(column) {
  order = order.sort !== column ? { sort: column } : order.descending ? {} : { sort: column, descending: true };
  list.load(0);
}

const lineOf = (row) => list.element.querySelector(`[data-row="${row.id}"]`);

function setMarks(chosen, verdict) {
  if (state.request?.writes) return;
  // The server drops a tag when its verdict changes, unless that is given again.
  const fields = (row) => (verdict && verdict !== row.verdict ? { mark: verdict, hadTag: row.tag || undefined, seen } : UNMARKED);
  update({ drafts: redrafted(Object.fromEntries(chosen.map((row) => [row.id, fields(row)]))) });
}

/** With Shift, all the rows from the cursor to this one. A second click takes the mark off. */
function clicked(at, verdict, { shiftKey, detail }) {
  if (detail > 1) return;
  const chosen = shiftKey ? rows.slice(Math.min(at, cursor), Math.max(at, cursor) + 1) : [rows[at]];
  cursor = at;
  setMarks(chosen, !shiftKey && draftOf(rows[at].id).mark === verdict ? undefined : verdict);
}

function moveCursor(by) {
  if (!rows.length) return;
  cursor = Math.min(Math.max(cursor + by, 0), rows.length - 1);
  drawMarks();
  lineOf(rows[cursor])?.querySelector(".link").focus();
}

function markByKey(verdict) {
  if (!rows.length) return;
  setMarks([rows[cursor]], verdict);
  moveCursor(verdict ? 1 : 0);
}

const unmarked = () => rows.filter((row) => !row.verdict && !draftOf(row.id).mark);
const clearMarks = () => setMarks(drafted("mark").map((id) => ({ id })), undefined);

/** A mark on a row that changed comes off, so that saving again cannot overrule anyone unawares. */
function ifHeldBack({ ids, seen }) {
  update({ drafts: redrafted(Object.fromEntries(drafted("mark").map((id) => [id, ids.includes(id) ? UNMARKED : { seen }]))) });
  reload();
  return "These rows now have no mark of yours. Save the other marks again.";
}

function save() {
  const ids = drafted("mark");
  const marks = ids.map((id) => {
    const { mark, note, hadTag, tag = hadTag, seen } = draftOf(id);
    return { id, verdict: mark, note, tag, seen };
  });
  const body = { marks, cover: cover.checked };
  return ids.length && write({ what: `the list of ${counted(ids.length, "mark")}`, path: "marks", body, drafts: ids, ifHeldBack });
}

const button = (label, onclick, attributes) => h("button.verdict.on-list", { onclick, ...attributes }, label);
const rest = ["anomaly", "nominal"].map((verdict) => button(`Rest ${verdict}`, () => setMarks(unmarked(), verdict)));
const [clear, saving] = [button("Clear", clearMarks), button(null, save, { id: "save-marks", "data-records": "" })];

function drawMarks() {
  rows.forEach((row, at) => {
    const [line, { mark }] = [lineOf(row), draftOf(row.id)];
    if (!line) return; // a refusal has taken the table's place
    line.classList.toggle("cursor", at === cursor);
    line.classList.toggle("marked", Boolean(mark));
    fill(line.querySelector(".lead"),
      choice(row.id, mark ?? row.verdict, (verdict, event) => clicked(at, verdict, event), { tabindex: at === cursor ? 0 : -1 }),
      row.covers > 0 && h("span.quiet.small", { title: "Its copies, or the other readings of its episode" }, `+${number(row.covers)}`));
  });
  const marks = drafted("mark").length;
  fill(saving, marks ? `Save ${number(marks)}` : "Save", key("Ctrl ↵"));
  saving.ariaDisabled = clear.ariaDisabled = !marks;
  for (const each of rest) each.ariaDisabled = !unmarked().length;
}

/** The queue keeps to the condition, if one is typed. */
function queue() {
  const text = where.value.trim();
  openList(text ? { title: `${QUEUE.title} where ${text}`, path: "next", query: { where: text }, slice: { where: text } } : QUEUE);
}

function slice(event) {
  event.preventDefault();
  const text = where.value.trim();
  openList(text ? { title: text, path: "rows", query: { where: text }, slice: { where: text } } : QUEUE);
}

fill(heading, source.title);
where.addEventListener("keydown", (event) => event.key === "Escape" && focusStage());
fill(byId("list"),
  h("header.heading", heading, count),
  h("form.toolbar", { onsubmit: slice },
    h("button.outlined", { type: "button", onclick: queue }, "Next 20"),
    h("label.field", where, key("/")),
    h("button.outlined", "Show")),
  about, list.element);
byId("undo").before(...rest, clear, saving);
byId("scope").after(covering);

// The list stands still while others work, and moves on with the analyst's own steps.
watch(["view", "step"], ({ view }) => view === "list" && reload());
watch(["drafts"], drawMarks);

function turnTo(view) {
  glanceAnew();
  update({ view });
  focusStage();
}

for (const tab of byId("views").children) {
  tab.addEventListener("click", () => turnTo(tab.value));
  watch(["view"], ({ view }) => (tab.ariaPressed = view === tab.value));
}

const inList = (name, text, run, more) => command({ key: name, text, run, view: "list", ...more });
command({ key: "V", text: "View the list, or the card again", run: () => turnTo(state.view === "list" ? "card" : "list") });
inList("↓", "Next row; Enter puts it on the card", () => moveCursor(1), { repeats: true });
inList("↑", "Previous row", () => moveCursor(-1), { repeats: true });
inList("A", "Mark as an anomaly, and move on", () => markByKey("anomaly"), { adjusts: true });
inList("N", "Mark as nominal, and move on", () => markByKey("nominal"), { adjusts: true });
inList("Backspace", "Take the mark off", () => markByKey(undefined));
inList("Ctrl+Enter", "Save the marks", save);
inList("/", "Type a condition", () => where.select());
inList("Esc", "Back to the card", () => turnTo("card"));
