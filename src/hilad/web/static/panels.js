// Draw the review so far: progress, drift and the latest verdicts.

import { discoveryCurve } from "./charts.js";
import { announce, byId, counted, fill, h, number, percent } from "./dom.js";
import { WORDS, mark, visit } from "./parts.js";
import { openHistory } from "./sheets.js";

const TAGS_SHOWN = 6;
let alertsDrawn = "[]";

export function drawPanels(progress) {
  const { name, rows, columns, stream, tags } = progress;
  document.title = `${name} · hilad`;
  fill(byId("name"), name);
  const size = [counted(rows, "row"), columns && counted(columns, "column"), stream && "stream"];
  fill(byId("size"), size.filter(Boolean).join(" · "));
  const remarks = progress.notices.length;
  fill(byId("open-columns"), "Columns", remarks > 0 && h("span.chip", counted(remarks, "notice")));
  fill(byId("tags"), tags.map(([tag]) => h("option", { value: tag })));
  drawProgress(progress);
  drawDrift(progress.alerts);
  drawLatest(progress.latest);
}

function drawProgress({ anomalies, labelled, curve, recent, recent_span, recent_hit_rate, outlook, tags }) {
  const slots = Array.from({ length: recent_span }, (_, index) => h(`i.${recent[index] ?? ""}`));
  const chip = ([tag, count]) =>
    h("button.chip", { onclick: () => openHistory("all", tag), "data-key": tag },
      h("bdi.cut", tag), h("span.quiet", number(count)));
  fill(byId("progress"),
    h("h2.unseen", "Progress"),
    h("p.tally", h("strong", number(anomalies)), " ",
      h("span", anomalies === 1 ? "anomaly" : "anomalies", h("span.quiet", ` in ${counted(labelled, "label")}`))),
    discoveryCurve(curve),
    h("p.rate", h("span", "Recent hit rate"), h("strong", labelled ? percent(recent_hit_rate) : "–")),
    h("div.strip", { "aria-hidden": true }, slots),
    h("p.quiet.small", outlook),
    tags.length > 0 && h("div.chips", tags.slice(0, TAGS_SHOWN).map(chip)));
}

function drawDrift(alerts) {
  // Drawn only on a change, so that a screen reader tells of each alert once.
  if (alertsDrawn === (alertsDrawn = JSON.stringify(alerts))) return;
  const [newest, ...earlier] = alerts.toReversed();
  const shift = ({ column, change }) => h("li.small", h("strong", h("bdi", column)), ` ${change}`);
  announce(byId("drift"), newest && h("div.banner.caution",
    h("h2", "The data has drifted ", h("span.quiet", `window ${newest.window}`)),
    newest.columns.length ? h("ul", newest.columns.slice(0, 3).map(shift)) : h("p.small", newest.text),
    earlier.length > 0 && h("details.small",
      h("summary", counted(earlier.length, "earlier alert")),
      h("ul", earlier.map(({ text }) => h("li", text))))));
}

function drawLatest(latest) {
  const entry = ({ id, verdict, tag, note, rows }) =>
    h("li", h("button.entry", { onclick: () => visit(id), "data-key": id },
      mark(verdict), h("span", `Row ${id}`),
      h("bdi.cut.quiet.small", [rows > 1 && counted(rows, "reading"), tag, note].filter(Boolean).join(" · ")),
      h("span.quiet.small", WORDS[verdict])));
  announce(byId("latest"), latest.length > 0 && [h("h2", "Latest"), h("ol", latest.map(entry))]);
}
