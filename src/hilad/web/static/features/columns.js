// How each column is read, changes to that, and the reader's notices.

import { get } from "../api.js";
import { show, write } from "../desk.js";
import { announce, counted, fill, h, number } from "../dom.js";
import { wrapped } from "../parts.js";
import { attempt, barCommand, closeSheet, openSheet } from "../slots.js";
import { state, watch } from "../state.js";
import { table } from "../tables.js";

const KINDS = ["number", "category", "boolean", "time", "id", "text", "vector"];

const options = (values, chosen) => values.map(([value, text = value]) => h("option", { value, selected: value === chosen ? "" : null }, text));

/** Changes are gathered in `changes`, by column, and saved together. */
const line = (changes) => ({ name, kind, learned, gaps, strays, why }) => {
  const change = (fields) => changes.set(name, { ...changes.get(name), ...fields });
  const use = h("input", { type: "checkbox", checked: learned ? "" : null, "aria-label": `Learn from ${name}`, onchange: () => change({ learned: use.checked }) });
  const retype = ({ target: { value } }) => {
    use.checked = value !== "id";
    change({ kind: value === kind ? undefined : value, learned: value === "id" ? undefined : true });
  };
  return h("tr",
    h("th", { scope: "row" }, wrapped(name)),
    h("td", h("select", { "aria-label": `Kind of ${name}`, onchange: retype }, options(KINDS.map((each) => [each]), kind))),
    h("td", use),
    [gaps, strays].map((count) => h("td", count ? number(count) : h("span.quiet", "–"))),
    h("td.quiet", why));
};

function revise(changes, value) {
  const named = (learned) => [...changes].filter(([, change]) => change.learned === learned).map(([name]) => name);
  const types = Object.fromEntries([...changes].filter(([, { kind }]) => kind).map(([name, { kind }]) => [name, kind]));
  write({
    what: "the change of columns", path: "columns", body: { ignore: named(false), use: named(true), types, value: value || false },
    then: (view) => (closeSheet(), show(view)),
  });
}

function openColumns() {
  const body = h("div.paged");
  openSheet("How each column was read", "wide", body);
  attempt("The columns could not be listed:", async () => {
    const { columns, notices, notice_count } = await get("columns");
    const [changes, amounts] = [new Map(), columns.filter(({ kind }) => kind === "number")];
    const value = h("select", options([["", "score"], ...amounts.map(({ name }) => [name, `probability × ${name}`])], state.progress.value));
    const more = notice_count - notices.length;
    fill(body,
      notices.length > 0 && h("ul.banner.caution.notices", { tabindex: 0, "aria-label": "Notices" },
        notices.map((notice) => h("li.sentence", notice))),
      more > 0 && h("p", `${counted(more, "more notice")} not shown. The table counts each column’s stray cells.`),
      table("Columns", ["Column", "Kind", "Learned from", "Gaps", "Strays", "Why"], columns.map(line(changes))),
      h("div.actions", h("label", "Rank by ", value), h("p.quiet.small", "Every label is kept."),
        h("button.outlined", { onclick: () => revise(changes, value.value), "data-records": "" }, "Apply changes")));
  });
}

const button = barCommand("Columns", { key: "L", text: "List how each column was read", run: openColumns });
watch(["progress"], ({ progress: { notice_count } }) =>
  announce(button, "Columns", notice_count > 0 && h("span.chip", counted(notice_count, "notice"))));
