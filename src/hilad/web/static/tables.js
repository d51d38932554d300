// Tables, and lists that the server hands out a page at a time.

import { fill, h, number } from "./dom.js";
import { cell, rowLink, wrapped } from "./parts.js";

/** A table that scrolls sideways, by keyboard too, when it is too wide. */
export function table(label, headings, rows) {
  const head = headings.map((heading) => (heading.tagName === "TH" ? heading : h("th", { scope: "col" }, heading)));
  return h("div.scroller", { role: "group", "aria-label": label, tabindex: 0 },
    h("table", h("thead", h("tr", head)), h("tbody", rows)));
}

/**
 * Any list of rows, each of which opens on the card. Optionally:
 * - current: the id of the card's own row;
 * - order {sort, descending} and sortBy(column), which make the headings buttons;
 * - lead: the heading of a column before the table's own, whose `.lead` cells the caller fills.
 */
export function rowsTable(label, { columns, rows }, { current, order, sortBy, lead } = {}) {
  const heading = (name) => {
    if (!sortBy) return wrapped(name);
    const sorted = order.sort === name ? (order.descending ? "descending" : "ascending") : null;
    return h("th", { scope: "col", "aria-sort": sorted },
      h("button.sort", { onclick: () => sortBy(name), "data-key": `sort ${name}` }, wrapped(name)));
  };
  const line = (row) =>
    h("tr", { "aria-current": row.id === current ? true : null, "data-row": row.id },
      h("th", { scope: "row" }, h("span.row-name",
        h(`i.mark.${row.verdict ?? "open"}`, { role: "img", title: row.verdict === "skip" ? "skipped" : row.verdict ?? "unreviewed" }),
        row.id === current ? "This row" : rowLink(row.id))),
      lead && h("td.lead"),
      row.cells.map((text, at) => h(row.telling?.includes(columns[at]) ? "td.telling" : "td", cell(text))));
  return table(label, [h("span.unseen", "Row"), ...(lead ? [lead] : []), ...columns.map(heading)], rows.map(line));
}

/** `load(offset)` fetches and draws a page, by default the one on show. Only the last call counts. */
export function paged(fetchPage, draw) {
  const element = h("div.paged");
  let [shown, latest] = [0, 0];
  async function load(offset = shown) {
    const request = ++latest;
    element.ariaBusy = true;
    const page = await fetchPage(offset).catch((error) => ({ error }));
    if (request !== latest) return;
    element.ariaBusy = false;
    if (page.error) return fill(element, h("p.banner.caution.sentence.refusal", { role: "alert" }, page.error.message));
    const { total, page_size, rows } = page;
    if (offset && !rows.length) return load(0);
    shown = offset;
    const turn = (text, to) => {
      const beyond = to < 0 || to >= total;
      return h("button.outlined", { "aria-disabled": beyond, "data-key": text, onclick: () => beyond || load(to) }, text);
    };
    fill(element,
      total > page_size && h("div.pager",
        h("p.quiet", `${number(offset + 1)}–${number(offset + rows.length)} of ${number(total)}`),
        turn("Previous", offset - page_size), turn("Next", offset + page_size)),
      draw(page));
  }
  return { element, load };
}
