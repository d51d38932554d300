// What opens over the card: history, a rule's rows, the columns, export and the keys.

import { file, get } from "./api.js";
import { announce, byId, counted, fill, h, number, when } from "./dom.js";
import { WORDS, badge, cell, mark, rowLink, rowsTable, table, wrapped } from "./parts.js";

function open(title, width, ...children) {
  const sheet = byId("sheet");
  sheet.className = width;
  fill(byId("sheet-title"), title);
  fill(byId("sheet-body"), children);
  announce(byId("sheet-failure"));
  sheet.showModal();
}

/** Run a job for the open sheet, and show there why it failed. */
async function attempt(job) {
  try {
    await job();
  } catch (error) {
    announce(byId("sheet-failure"), error.message);
  }
}

/** A list that the server hands out a page at a time. */
function paged(fetchPage, draw) {
  const element = h("div.paged");
  let [shown, latest] = [0, 0];
  const load = (offset = shown) => attempt(async () => {
    const request = ++latest;
    const page = await fetchPage(offset);
    if (request !== latest) return;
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
      total ? draw(page) : h("p.quiet", "No rows."));
  });
  load();
  return { element, load };
}

export function openHistory(show = "all", search = "") {
  const amend = (id, verdict) =>
    document.dispatchEvent(new CustomEvent("amend", { detail: { id, verdict, done: () => list.load() } }));
  const choice = (row, verdict) =>
    h(`button.badge.${verdict}`, {
      "aria-pressed": row.verdict === verdict, "aria-label": `Row ${row.id}: ${verdict}`,
      "data-key": `${row.id} ${verdict}`,
      onclick: (event) => row.verdict === verdict || event.detail > 1 || amend(row.id, verdict),
    }, mark(verdict), WORDS[verdict]);
  const line = (row) => h("tr",
    h("th", { scope: "row" }, rowLink(row.id), row.rows > 1 && h("p.quiet.small", counted(row.rows, "reading"))),
    h("td", h("div.choice", choice(row, "anomaly"), choice(row, "nominal"))),
    h("td", row.tag && cell(row.tag)),
    h("td", h("bdi", row.note), row.other_notes.map(([who, note]) => h("p.quiet", h("bdi", who), ": ", h("bdi", note)))),
    h("td.quiet", row.who ? cell(row.who) : "skipped"),
    h("td.quiet", row.at && cell(when(row.at))));
  const list = paged(
    (offset) => get("history", { show, search, offset }),
    ({ rows }) => h("div.history", table("Verdicts", ["Row", "Verdict", "Kind", "Note", "By", "When"], rows.map(line))));

  const filters = Object.entries({ all: "Labelled", anomaly: "Anomalies", nominal: "Nominal", skip: "Skipped" })
    .map(([value, text]) => h("button.ghost", {
      "aria-pressed": value === show,
      onclick: ({ currentTarget }) => {
        show = value;
        for (const filter of filters) filter.ariaPressed = filter === currentTarget;
        list.load(0);
      },
    }, text));
  const searching = h("input", {
    value: search, placeholder: "Search row, kind, note or name", "aria-label": "Search the history",
    oninput: () => {
      search = searching.value;
      list.load(0);
    },
  });
  open("History", "wide", h("div.toolbar", filters, h("label.field", searching)), list.element);
}

export const coverage = ({ anomalies, nominals, unreviewed }) =>
  h("span.coverage",
    badge("anomaly", counted(anomalies, "anomaly", "anomalies")),
    badge("nominal", `${number(nominals)} nominal`),
    h("span", `${number(unreviewed)} unreviewed`));

export function openRule(rule) {
  const copy = h("button.link", {
    onclick: () => attempt(async () => {
      await navigator.clipboard.writeText(rule.sql);
      fill(copy, "Copied");
    }),
  }, "Copy SQL");
  const list = paged((offset) => get(`rules/${rule.key}`, { offset }), (page) => rowsTable("Rows covered", page));
  open("Rows that this rule covers", "wide",
    h("p", h("strong", rule.text)), coverage(rule),
    rule.sql
      ? h("p.banner.sql", h("code", `WHERE ${rule.sql}`), copy)
      : h("p", "SQL cannot compute this rule’s columns. The SQL export has rules that do without them."),
    list.element);
}

export function openColumns() {
  const body = h("div.paged");
  open("How each column was read", "wide", body);
  const line = ({ name, kind, learned, gaps, strays, why }) => h("tr",
    h("th", { scope: "row" }, wrapped(name)), h("td", kind),
    h(learned ? "td" : "td.quiet", cell(learned ? "learned from" : "shown only")),
    [gaps, strays].map((count) => h("td", count ? number(count) : h("span.quiet", "–"))),
    h("td.quiet", why));
  attempt(async () => {
    const { columns, notices } = await get("columns");
    fill(body,
      notices.length > 0 && h("ul.banner.caution.notices", notices.map((notice) => h("li.sentence", notice))),
      table("Columns", ["Column", "Kind", "Use", "Gaps", "Strays", "Why"], columns.map(line)),
      h("p.quiet", "To read a column another way, start a new session with ",
        h("code", "--type COLUMN=KIND"), " or ", h("code", "--ignore COLUMN"), "."));
  });
}

const EXPORTS = [
  ["labelled", "Labelled rows", "Each with its verdict, kind, note, who and when.", ["CSV", "Parquet"]],
  ["all", "All rows", "Every row held, with its score and any verdict.", ["CSV", "Parquet"]],
  ["rules", "Rules", "A query that runs in DuckDB and SQLite.", ["SQL"]],
];

export function openExport() {
  const state = h("p.quiet.small", { role: "status" });
  const download = (name) => attempt(async () => {
    announce(byId("sheet-failure"));
    fill(state, "Preparing…");
    const address = URL.createObjectURL(await file(`export/${name}`).finally(() => fill(state)));
    const saved = `${byId("name").textContent.replace(/\.[^.]*$/, "")}-${name}`;
    h("a", { href: address, download: saved }).click();
    fill(state, `Downloaded ${saved}`);
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  });
  open("Export", "narrow", EXPORTS.map(([what, title, text, formats]) =>
    h("div.offer", h("div", h("h3", title), h("p.quiet.small", text)), formats.map((format) =>
      h("button.outlined", {
        "aria-label": `${title} as ${format}`, onclick: () => download(`${what}.${format.toLowerCase()}`),
      }, format)))), state);
}

export function openKeys(keys) {
  open("Keys", "narrow", h("dl.keys", keys.map(([key, text]) => [h("dt", h("kbd", key)), h("dd", text)])));
}
