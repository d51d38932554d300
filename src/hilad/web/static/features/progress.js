// The discovery curve, the latest answers' hit rate and the kinds found.

import { discoveryCurve } from "../charts.js";
import { counted, h, number, percent } from "../dom.js";
import { panel } from "../slots.js";
import { openHistory } from "./history.js";

const TAGS_SHOWN = 6;

const chip = ([tag, count]) =>
  h("button.chip", { onclick: () => openHistory({ show: "anomaly", tag }), "data-key": tag },
    h("bdi.cut", tag), h("span.quiet", number(count)));

panel("progress", ["progress"], ({ progress }) => {
  const { anomalies, labelled, curve, recent, recent_span, recent_hit_rate, outlook, tags } = progress;
  return [
    h("h2.unseen", "Progress"),
    h("p.tally", h("strong", number(anomalies)), " ",
      h("span", anomalies === 1 ? "anomaly" : "anomalies", h("span.quiet", ` in ${counted(labelled, "label")}`))),
    discoveryCurve(curve),
    h("p.rate", h("span", "Recent hit rate"), h("strong", recent.length ? percent(recent_hit_rate) : "–")),
    h("div.strip", { "aria-hidden": true }, Array.from({ length: recent_span }, (_, at) => h(`i.${recent[at] ?? ""}`))),
    h("p.quiet.small", outlook),
    tags.length > 0 && h("div.chips", tags.slice(0, TAGS_SHOWN).map(chip)),
  ];
});
