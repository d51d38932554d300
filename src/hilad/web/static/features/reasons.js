// The rows that a reason was counted from, to check it by.

import { get } from "../api.js";
import { h } from "../dom.js";
import { openSheet } from "../slots.js";
import { paged, rowsTable } from "../tables.js";

export function openReason(row, index, { column, shown, typical }) {
  const list = paged(
    (offset) => get(`reasons/${row}/${index}`, { offset }),
    (page) => rowsTable("Rows counted", page, { current: row }));
  openSheet("The rows behind this reason", "wide",
    h("p", h("strong", h("bdi", column), " is ", h("bdi", shown)), " (", h("bdi", typical), ")"),
    h("p.quiet.small", "Those with a value like this row’s come first."), list.element);
  list.load();
}
