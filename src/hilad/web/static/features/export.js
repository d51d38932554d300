// Downloads.

import { file } from "../api.js";
import { counted, fill, h } from "../dom.js";
import { attempt, barCommand, openSheet } from "../slots.js";
import { state } from "../state.js";

const KEPT_MS = 60_000; // for the browser to write a download

/** A format is its button's text, the file's suffix and any query. */
const TABLES = [["CSV", "csv"], ["Excel", "xlsx"], ["Parquet", "parquet"]];
const DIALECTS = [["DuckDB", "duckdb"], ["SQLite", "sqlite"], ["PostgreSQL", "postgres"]]
  .map(([name, dialect]) => [name, "sql", { dialect }]);

/** Each is a name, a title, what it holds, and its formats. */
function offers({ anomalies, labelled, rows, held, scan, resume }) {
  const beyond = held < rows;
  return [
    ["report", "Report", "One printable file: scope, findings, rules and what is left.", [["HTML", "html"]]],
    ["anomalies", "Anomalies", `The ${counted(anomalies, "row")} labelled so, with kind, note, who and when.`, TABLES],
    ["labelled", "Labelled rows", `The ${counted(labelled, "row")} with either verdict.`, TABLES],
    beyond && ["held", "Rows held", `The ${counted(held, "row")} that the queue is drawn from.`, TABLES],
    (!beyond || scan || resume) && ["all", "All rows", `All ${counted(rows, "row")}, with scores and any verdicts.`, TABLES],
    ["rules", "Rules", "SQL that selects the rows that they cover.", DIALECTS],
    ["scoring", "Model", "Scores later rows without the session. Guard it like the data.", [["File", "model"]]],
  ].filter(Boolean);
}

export function openExport() {
  const status = h("div.quiet.small", { role: "status" });
  const download = (name, query) => attempt("Nothing was downloaded:", async () => {
    const saved = `${state.progress.name.replace(/\.[^.]*$/, "")}-${name}`;
    fill(status, `Preparing ${saved}…`);
    const { blob, remarks } = await file(`export/${name}`, query).finally(() => fill(status));
    const address = URL.createObjectURL(blob);
    h("a", { href: address, download: saved }).click();
    fill(status, h("p", `Downloaded ${saved}`), remarks.map((remark) => h("p.sentence", `${remark}.`)));
    setTimeout(() => URL.revokeObjectURL(address), KEPT_MS);
  });
  openSheet("Export", "narrow", offers(state.progress).map(([what, title, text, formats]) =>
    h("div.offer", h("div", h("h3", title), h("p.quiet.small", text)), formats.map(([format, suffix, query]) =>
      h("button.outlined", {
        "aria-label": `${title} as ${format}`, "data-records": "", onclick: () => download(`${what}.${suffix}`, query),
      }, format)))), status);
}

barCommand("Export", { key: "E", text: "Export", run: openExport });
