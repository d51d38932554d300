// Draw the row in question, or why there is none.

import { getSlowly } from "./api.js";
import { distribution } from "./charts.js";
import { goBack, write } from "./desk.js";
import { announce, byId, counted, fill, h, key, number } from "./dom.js";
import { openExport } from "./features/export.js";
import { openHistory } from "./features/history.js";
import { openReason } from "./features/reasons.js";
import { command, focusStage } from "./keys.js";
import { badge, before, cell, given, rowLink, wrapped } from "./parts.js";
import { series } from "./series.js";
import { state, watch } from "./state.js";
import { rowsTable, table } from "./tables.js";

const MANY_COLUMNS = 20;
const LONG_NAME = 48;
const LONG_VALUE = 12;
const PROSE = 60; // a cell longer than this takes its whole line
let columnFilter = ""; // it outlives a card, so the same columns can be watched from row to row

watch(["card"], ({ card, visit }) => {
  if (card) drawCard(card, visit);
  byId("card").scrollTo(0, 0);
  scrollTo(0, 0);
});
watch(["card", "standing", "openFor"], ({ card, standing, openFor }) => card && announce(byId("standing"),
  openFor && h("p", "This row is also open for ", h("bdi", openFor), "."),
  standing && verdicts(standing)));
watch(["card", "progress"], ({ card, progress }) => card || drawBlank(progress));
watch(["card", "view"], ({ view }) => {
  document.body.dataset.view = view;
  if (!document.activeElement.checkVisibility() || document.activeElement === document.body) focusStage();
});

command({ key: "/", text: "Find a column in a wide table", view: "card", run: () => byId("find")?.select() });
command({
  key: "Esc", text: "Close, leave a field, or go back", view: "card",
  run: () => (state.visit || state.standing) && goBack(),
});

const chance = (share) => (share < 0.01 ? "Under 1%" : `${Math.min(Math.round(100 * share), 99)}%`);

function drawCard(card, visit) {
  fill(byId("card"),
    h("header.heading",
      h("h2", `Row ${card.id}`),
      card.key && h("span.key", cell(card.key)),
      card.second && h("span.chip", { title: "The first reviewer’s verdict is not shown" }, "Second review"),
      card.drawn && h("span.chip", "Drawn at random for the audit"),
      card.probability !== null && h("span.chip", { title: "How likely it is to be an anomaly" }, `${chance(card.probability)} likely`),
      card.copies.count > 0 && h("span.chip", counted(card.copies.count, "exact copy", "exact copies")),
      visit && h("button.outlined", { onclick: goBack }, `Back to the ${visit.view === "list" ? "list" : "queue"}`, key("Esc"))),
    h("div.banner.caution", { id: "standing", role: "status", hidden: "" }),
    series(card.series),
    reasons(card),
    h("section.tables", card.entity && timeline(card), comparison(card)));
  const why = card.reasons.map((reason) => `${reason.column} ${reason.shown}`);
  fill(byId("spoken"), `Row ${card.id}. ${why.join(", ")}`);
}

const verdicts = (standing) => [
  standing.who === state.progress.who
    ? h("p", given({ ...standing, note: null }), ". Your answer will replace this.")
    : h("p", given(standing), ". Your answer will stand over this, which stays in the history."),
  before(standing),
];

/** A title, a text, and perhaps the button that brings more rows. */
function whyBlank({ rows, held, unreviewed, stream, scan, waiting, searching, anomalies, labelled, where, open_elsewhere }) {
  const others = counted(rows - held, "row");
  if (unreviewed && open_elsewhere && !searching) return ["No row is free", "Others have rows open. One that they leave appears here."];
  if (where) return searching ? ["Searching the slice", "Its next row appears here."] : ["No rows left in this slice", "Every row held that meets the condition is answered."];
  if (unreviewed) return ["No row is on show", `${counted(unreviewed, "row")} can still be reviewed.`, "Try again"];
  if (searching) return ["Searching for more rows", `Every row held is answered. The next appears here once the other ${others} are ranked.`];
  if (scan && held < rows) return ["Every row held is answered", `The source has ${others} more.`, "Search them"];
  if (waiting) return ["Waiting for rows", `The window being filled has ${counted(waiting, "row")}.`, `Review ${waiting > 1 ? "them" : "it"} now`];
  if (stream) return ["Waiting for rows", `${held ? "Every row held is answered." : "None has come yet."} The next appears here.`];
  return ["No rows left", `You found ${counted(anomalies, "anomaly", "anomalies")} in ${counted(labelled, "label")}.`];
}

function drawBlank(progress) {
  const [[title, text, more], { skipped, labelled }] = [whyBlank(progress), progress];
  const button = (label, onclick) => h("button.outlined", { onclick, "data-key": label }, label);
  announce(byId("card"), h("section.blank", h("h2", title), h("p.quiet", text), h("div",
    more && button(more, () => write({ what: "the next row", verbs: ["Fetching", "fetched"], path: "more" })),
    skipped > 0 && button(`See ${number(skipped)} skipped`, () => openHistory({ show: "skip" })),
    labelled > 0 && button("Export", openExport))));
  fill(byId("spoken"), title);
}

function reasons(card) {
  const wordy = card.reasons.some(({ column }) => column.length > LONG_NAME);
  const tile = (reason, index) =>
    h("li.reason",
      h("p.column", wrapped(reason.column)),
      h(reason.shown.length > LONG_VALUE ? "p.value.long" : "p.value", wrapped(reason.shown)),
      h("p.why", reason.count
        ? h("button", { onclick: () => openReason(card.id, index, reason), title: "See the rows that this was counted from" }, wrapped(reason.typical))
        : wrapped(reason.typical)),
      distribution(reason));
  return h("section", h("h3", card.reasons.length ? "Why it stands out" : "Why it is asked"),
    card.reasons.length ? h(wordy ? "ul.reasons.wordy" : "ul.reasons", card.reasons.map(tile)) : h("p.sentence", card.why));
}

/** A text with its telling words marked. Their places count code points, as Python does. */
function marked(text, words) {
  const [letters, cuts] = [[...text], [0, ...words.flat()]];
  const pieces = cuts.map((cut, index) => letters.slice(cut, cuts[index + 1]).join(""));
  return pieces.map((piece, index) => (index % 2 ? h("mark", piece) : piece));
}

function comparison({ columns, similar }) {
  const line = ({ name, value, typical, telling, words }, index) =>
    h(telling ? "tr.telling" : "tr",
      h("th", { scope: "row" }, wrapped(name)),
      value?.length > PROSE
        ? h("td.own", { colspan: 2 + similar.length }, h("bdi.prose", { tabindex: 0 }, marked(value, words)))
        : [
          h("td.own", value === null ? cell(value) : h("bdi", marked(value, words))),
          h("td", typical !== null && cell(typical)),
          similar.map(({ cells }) => h("td", cell(cells[index]))),
        ]);
  const [lines, none] = [columns.map(line), h("p.quiet", { role: "status" })];
  const narrow = (text) => {
    const wanted = text.trim().toLowerCase();
    columns.forEach(({ name }, index) => (lines[index].hidden = !name.toLowerCase().includes(wanted)));
    const found = lines.some((each) => !each.hidden);
    columnFilter = found ? text : "";
    announce(none, !found && "No column has that in its name.");
  };
  const many = columns.length > MANY_COLUMNS;
  narrow(many ? columnFilter : "");
  const neighbour = ({ id, verdict, tag }) => h("th", { scope: "col" }, rowLink(id), badge(verdict, tag ? cell(tag) : undefined));
  return h("div.comparison",
    h("div.titled",
      h("h3", similar.length ? "Beside the labelled rows most like it" : "The whole row"),
      many && h("label.field", h("input", {
        id: "find", value: columnFilter, autocomplete: "off", "aria-label": "Find a column",
        placeholder: `Find in ${number(columns.length)} columns`, oninput: (event) => narrow(event.target.value),
        onkeydown: (event) => ["Enter", "Escape"].includes(event.key) && focusStage(),
      }), key("/"))),
    table("The row's columns", ["Column", h("th.own", { scope: "col" }, "This row"), "Typical", ...similar.map(neighbour)], lines),
    none);
}

const AMONG = { held: "Only among the rows held", pending: "Looking through the other rows…" };
let widening = Promise.resolve(); // one search at a time, and none for a card that has gone

function timeline(card) {
  const element = h("div.timeline");
  function draw(entity) {
    const { column, value, total, earlier, later, among } = entity;
    const beyond = [earlier && `${number(earlier)} earlier`, later && `${number(later)} later`].filter(Boolean);
    fill(element,
      h("div.titled",
        h("h3", "Same ", h("bdi", column), h("bdi.quiet", value ?? "missing")),
        h("p.quiet.small", AMONG[among] ?? (beyond.length > 0 && `${beyond.join(" and ")} not shown`))),
      total > 1
        ? rowsTable(`Rows of the same ${column}`, entity, { current: card.id })
        : among === "all" && h("p.quiet", "No other rows."));
  }
  draw(card.entity);
  if (card.entity.among === "pending") {
    const held = () => ({ ...card.entity, among: "held" });
    widening = widening.then(async () => state.card === card && draw(await getSlowly("entity", { row: card.id }).catch(held)));
  }
  return element;
}
