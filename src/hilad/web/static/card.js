// Draw the row in question.

import { distribution } from "./charts.js";
import { announce, byId, counted, fill, h, number, when } from "./dom.js";
import { badge, cell, rowLink, rowsTable, table, visit, wrapped } from "./parts.js";
import { series } from "./series.js";
import { openExport, openHistory } from "./sheets.js";

const MANY_COLUMNS = 20;
const LONG_VALUE = 12;
const PROSE = 60; // a cell longer than this takes its whole line
let columnFilter = ""; // it outlives a card, so the same columns can be watched from row to row

export function drawCard(card, visiting) {
  fill(byId("card"),
    h("header.heading",
      h("h2", `Row ${card.id}`),
      card.key && h("span.key", cell(card.key)),
      card.copies.count > 0 && h("span.chip", counted(card.copies.count, "exact copy", "exact copies")),
      visiting && h("button.outlined", { onclick: () => visit(null) }, "Back to the queue", h("kbd", "Esc"))),
    h("p.banner.caution", { id: "standing", role: "status", hidden: "" }),
    series(card.series),
    reasons(card),
    h("section.tables", card.entity && timeline(card), comparison(card)));
  drawStanding(card.standing);
  const why = card.reasons.map((reason) => `${reason.column} ${reason.shown}`);
  fill(byId("spoken"), `Row ${card.id}. ${why.join(", ")}`);
}

/** The verdict that the row already has, which may arrive while it is on show. */
export function drawStanding(standing) {
  announce(byId("standing"), standing && [
    badge(standing.verdict),
    h("span", standing.who && ["by ", h("bdi", standing.who), `, ${when(standing.at)}. `],
      standing.other_notes.map(([who, note]) => [h("bdi", who), " had noted: “", h("bdi", note), "”. "]),
      "Your answer will replace this."),
  ]);
}

export function drawBlank({ held, skipped, stream, waiting, anomalies, labelled }) {
  series(null);
  const title = stream ? "Waiting for rows" : "No rows left";
  const text = stream
    ? `${held ? "Every row held is answered." : "No window has closed yet."} ${counted(waiting, "row")} in the
       window being filled; the next row appears here when it closes.`
    : `You found ${counted(anomalies, "anomaly", "anomalies")} in ${counted(labelled, "label")}.`;
  fill(byId("card"), h("section.blank", h("h2", title), h("p.quiet", text), h("div",
    skipped > 0 && h("button.outlined", { onclick: () => openHistory("skip") }, `See ${number(skipped)} skipped`),
    labelled > 0 && h("button.outlined", { onclick: openExport }, "Export"))));
  fill(byId("spoken"), title);
}

function reasons({ reasons: all }) {
  const tile = (reason) =>
    h("li.reason",
      h("p.column", wrapped(reason.column)),
      h(reason.shown.length > LONG_VALUE ? "p.value.long" : "p.value", wrapped(reason.shown)),
      h("p.why", wrapped(reason.typical)),
      distribution(reason));
  return h("section", h("h3", "Why it stands out"),
    all.length ? h("ul.reasons", all.map(tile)) : h("p.quiet", "No column of this row is unusual."));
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
      value?.length > PROSE ? h("td.own", { colspan: 2 + similar.length }, h("bdi.prose", marked(value, words))) : [
        h("td.own", value === null ? cell(value) : h("bdi", marked(value, words))),
        h("td", typical !== null && cell(typical)),
        similar.map(({ cells }) => h("td", cell(cells[index]))),
      ]);
  const lines = columns.map(line);
  const narrow = (text) => {
    columnFilter = text;
    const wanted = text.trim().toLowerCase();
    columns.forEach(({ name }, index) => (lines[index].hidden = !name.toLowerCase().includes(wanted)));
  };
  const many = columns.length > MANY_COLUMNS;
  if (many) narrow(columnFilter);
  const neighbour = ({ id, verdict, tag }) => h("th", rowLink(id), badge(verdict, tag ? cell(tag) : undefined));
  return h("div.comparison",
    h("div.titled",
      h("h3", similar.length ? "Beside the labelled rows most like it" : "The whole row"),
      many && h("label.field", h("input", {
        id: "find", value: columnFilter, autocomplete: "off", "aria-label": "Find a column",
        placeholder: `Find in ${number(columns.length)} columns`, oninput: (event) => narrow(event.target.value),
      }), h("kbd", { "aria-hidden": true }, "/"))),
    table("The row's columns", ["Column", h("th.own", "This row"), "Typical", ...similar.map(neighbour)], lines));
}

function timeline({ id, entity }) {
  const { column, value, total, earlier, later } = entity;
  const beyond = [earlier && `${number(earlier)} earlier`, later && `${number(later)} later`].filter(Boolean);
  return h("div.timeline",
    h("div.titled",
      h("h3.cut", "Same ", h("bdi", column), h("bdi.quiet", value ?? "missing")),
      beyond.length > 0 && h("p.quiet.small", `${beyond.join(" and ")} not shown`)),
    total > 1 ? rowsTable(`Rows of the same ${column}`, entity, id) : h("p.quiet", "No other rows."));
}
