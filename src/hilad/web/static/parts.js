// Pieces that the card, the panels and the sheets share.

import { h } from "./dom.js";

export const WORDS = { anomaly: "Anomaly", nominal: "Nominal", skip: "Skipped" };

export const mark = (verdict) => h(`i.mark.${verdict}`, { "aria-hidden": true });

export const badge = (verdict, text = WORDS[verdict]) => h(`span.badge.${verdict}`, mark(verdict), text);

/** A cell's text on one line, isolated so that its writing direction moves nothing around it. */
export const cell = (text) =>
  text === null ? h("span.gap", "missing") : h("bdi.cut", { title: text }, text);

/** Like `cell` on a few lines, for text whose end matters, such as a column's name. */
export const wrapped = (text) =>
  h("bdi.wrapped", { title: text }, text.split(/(?<=_)/).map((part) => [part, h("wbr")]));

/** Ask for a row to be put on the card. */
export const visit = (id) => document.dispatchEvent(new CustomEvent("visit", { detail: id }));

export const rowLink = (id) =>
  h("button.link", { onclick: () => visit(id), "data-key": `row ${id}` }, `Row ${id}`);

/** A table that scrolls sideways, by keyboard too, when it is too wide. */
export function table(label, headings, rows) {
  const head = headings.map((heading) => (heading.tagName === "TH" ? heading : h("th", heading)));
  return h("div.scroller", { role: "group", "aria-label": label },
    h("table", h("thead", h("tr", head)), h("tbody", rows)));
}

/** Rows across the page, each opening on the card. */
export function rowsTable(label, { columns, rows }, current) {
  const line = ({ id, verdict, cells }) =>
    h("tr", { "aria-current": id === current ? true : null },
      h("th", { scope: "row" }, h("span.row-name",
        h(`i.mark.${verdict ?? "open"}`, { role: "img", title: verdict ?? "unreviewed" }),
        id === current ? "This row" : rowLink(id))),
      cells.map((text) => h("td", cell(text))));
  return table(label, [h("span.unseen", "Row"), ...columns.map(cell)], rows.map(line));
}
