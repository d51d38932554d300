// Keep the queue to a slice, or give the whole slice one verdict. A slice is {where} or {rule}.

import { getSlowly } from "../api.js";
import { show, write } from "../desk.js";
import { counted, fill, h } from "../dom.js";
import { alert, attempt, closeSheet, openSheet } from "../slots.js";
import { rowsTable } from "../tables.js";

const keepTo = (slice) => write({
  what: "the slice", verbs: ["Changing", "changed"], path: "slice", body: slice,
  then: (view) => show(view, { view: "card" }),
});

alert("slice", "plain", ["progress"], ({ progress: { where, audit_open } }) => where && [
  h("p", audit_open ? "After the audit, only rows where " : "Only rows where ", h("code", h("bdi", where))),
  h("button.link", { onclick: () => keepTo({}) }, "Review all rows"),
]);

function openCover(slice) {
  const body = h("div.paged", h("p.quiet", "Counting the rows…"));
  openSheet("One verdict for all", "wide", body);
  attempt("The rows could not be counted:", async () => {
    const found = await getSlowly("matching", slice).finally(() => fill(body));
    const [note, tag] = [["Note", 10000], ["Kind of anomaly", 200]].map(([name, maxlength]) =>
      h("input", { "aria-label": name, placeholder: name, maxlength, autocomplete: "off" }));
    const rows = counted(found.total, "row");
    const cover = (verdict) => write({
      what: `the verdict on ${rows}`,
      path: "cover",
      body: { ...slice, verdict, expected: found.total, note: note.value.trim() || null, tag: tag.value.trim() || null },
      then: (view) => (closeSheet(), show(view, { view: "card" })),
    });
    fill(body, h("p", h("bdi", found.text)), found.total > 0 && [
      rowsTable("Some of the rows", found),
      h("p.quiet.small", "It is one answer, and one undo takes it back. An audit does not check these rows."),
      h("div.actions", h("label.field", note), h("label.field", tag), ["anomaly", "nominal"].map((verdict) =>
        h(`button.verdict.${verdict}`, { onclick: () => cover(verdict), "data-records": "" }, `${rows} as ${verdict}`))),
    ]);
  });
}

/** What can be done with all of a list's rows. */
export const steering = (slice) => h("div.actions",
  h("button.outlined", { onclick: () => keepTo(slice) }, "Review only these"),
  h("button.outlined", { onclick: () => openCover(slice) }, "One verdict for all…"));
