// From a row's own name to its card.

import { getSlowly } from "../api.js";
import { announce, h } from "../dom.js";
import { openRow } from "../parts.js";
import { attempt, barCommand, openSheet } from "../slots.js";
import { openList } from "./list.js";

function openFind() {
  const field = h("input", { "aria-label": "An id", placeholder: "An id, or a row’s number", autocomplete: "off", spellcheck: "false" });
  const status = h("p.quiet", { role: "status" });
  const find = (event) => attempt("The rows could not be searched:", async () => {
    event.preventDefault();
    const query = { value: field.value.trim() };
    announce(status, "Searching…");
    const { total, rows } = await getSlowly("find", query).finally(() => announce(status));
    if (total === 1) openRow(rows[0].id);
    else if (total) openList({ title: query.value, path: "find", query });
    else announce(status, "No row has “", h("bdi", query.value), "” in an id column. The list’s condition can search any column.");
  });
  openSheet("Find a row", "narrow", h("form.actions", { onsubmit: find }, h("label.field", field), h("button.outlined", "Find")), status);
  field.focus();
}

barCommand("Find", { key: "F", text: "Find a row by an id", run: openFind });
