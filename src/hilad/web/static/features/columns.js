// How each column was read, and the reader's notices.

import { get } from "../api.js";
import { announce, counted, fill, h, number } from "../dom.js";
import { cell, wrapped } from "../parts.js";
import { attempt, barCommand, openSheet } from "../slots.js";
import { watch } from "../state.js";
import { table } from "../tables.js";

const line = ({ name, kind, learned, gaps, strays, why }) => h("tr",
  h("th", { scope: "row" }, wrapped(name)), h("td", kind),
  h(learned ? "td" : "td.quiet", cell(learned ? "learned from" : "shown only")),
  [gaps, strays].map((count) => h("td", count ? number(count) : h("span.quiet", "–"))),
  h("td.quiet", why));

function openColumns() {
  const body = h("div.paged");
  openSheet("How each column was read", "wide", body);
  attempt("The columns could not be listed:", async () => {
    const { columns, notices, notice_count, notices_lost } = await get("columns");
    const more = notice_count - notices.length;
    fill(body,
      notices.length > 0 && h("ul.banner.caution.notices", { tabindex: 0, "aria-label": "Notices" },
        notices.map((notice) => h("li.sentence", notice))),
      more > 0 && h("p", `${counted(more, "more notice")} not shown. The table counts each column’s stray cells.`),
      notices_lost && h("p", "These are the latest notices. Earlier ones are no longer kept."),
      table("Columns", ["Column", "Kind", "Use", "Gaps", "Strays", "Why"], columns.map(line)),
      h("p.quiet", "To read a column another way, run ", h("code", "hilad columns"), " on the session with ",
        h("code", "--type COLUMN=KIND"), " or ", h("code", "--ignore COLUMN"), ". Every label is kept."));
  });
}

const button = barCommand("Columns", { key: "L", text: "List how each column was read", run: openColumns });
watch(["progress"], ({ progress: { notice_count } }) =>
  announce(button, "Columns", notice_count > 0 && h("span.chip", counted(notice_count, "notice"))));
