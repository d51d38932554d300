// Every answer so far, to search and to change.

import { get } from "../api.js";
import { catchUp, write } from "../desk.js";
import { counted, fill, h, when } from "../dom.js";
import { before, cell, choice, rowLink } from "../parts.js";
import { barCommand, openSheet } from "../slots.js";
import { paged, table } from "../tables.js";

const FILTERS = { all: "Labelled", anomaly: "Anomalies", nominal: "Nominal", skip: "Skipped" };

/** A changed row is redrawn where it is, even if the filter would now leave it out. */
function line(row, seen, element = h("tr")) {
  const { id, tag, rows } = row;
  const whole = h("input", { type: "checkbox", checked: "", "aria-label": `Change the ${counted(rows - 1, "row")} answered with row ${id} too` });
  async function refresh() {
    const { standing, progress } = await get("changes", { row: id }).catch(() => ({}));
    if (standing) line(standing, progress.version, element);
    catchUp({ anyway: true });
  }
  const amend = (verdict) => verdict === row.verdict || write({
    what: `row ${id}`,
    path: "verdicts",
    body: { id, verdict, tag, group: whole.checked, seen },
    then: ({ step }) => (line({ ...row, verdict }, step.action, element), refresh()),
    ifHeldBack: refresh,
  });
  fill(element,
    h("th", { scope: "row" }, rowLink(id), rows > 1 && h("label.with.quiet.small", whole, `with ${counted(rows - 1, "more row")}`)),
    h("td", choice(id, row.verdict, amend, { "data-records": "" })),
    h("td", tag && h("bdi", tag)),
    h("td.remarks", row.note && h("p", h("bdi", row.note)), before(row)),
    h("td.quiet", row.who ? cell(row.who) : "skipped"),
    h("td.quiet", row.at && cell(when(row.at))));
  return element;
}

export function openHistory({ show = "all", tag = null } = {}) {
  const searching = h("input", {
    placeholder: "Search row, kind, note or name", "aria-label": "Search the history", oninput: () => list.load(0),
  });
  const list = paged(
    (offset) => get("history", { show, tag, offset, search: searching.value, grouped: true }),
    ({ rows, seen }) => rows.length
      ? h("div.history", table("Verdicts", ["Row", "Verdict", "Kind", "Note", "By", "When"], rows.map((row) => line(row, seen))))
      : h("p.quiet", "No rows."));
  const filters = h("div.toolbar");
  function filter(change) {
    ({ show = show, tag = tag } = change);
    fill(filters,
      Object.entries(FILTERS).map(([value, text]) =>
        h("button.ghost", { "aria-pressed": value === show, "data-key": value, onclick: () => filter({ show: value }) }, text)),
      tag !== null && h("button.chip", { onclick: () => filter({ tag: null }), "aria-label": `Show other kinds than ${tag} too` }, h("bdi", tag), " ×"));
    list.load(0);
  }
  filter({});
  openSheet("History", "wide", h("div.toolbar", filters, h("label.field", searching)), list.element);
}

barCommand("History", { key: "H", text: "History", run: () => openHistory() });
