// The value found, the forecast, and what an audit says is left.

import { show, write } from "../desk.js";
import { counted, h, number } from "../dom.js";
import { openSheet, closeSheet, panel } from "../slots.js";
import { state } from "../state.js";

const FIRST_SAMPLE = 100;

const figure = (name, value) => h("p.rate", h("span", name), h("strong", value));

function advice({ remaining, audit_needs }) {
  if (!remaining) return "Only rows drawn at random can tell how many anomalies the model does not see.";
  if (remaining.later) return "A new audit covers the rows that came since.";
  if (audit_needs === null) return "To show 90% found, review on first: the sample points to more than that allows.";
  return audit_needs ? `To show 90% found takes about ${counted(audit_needs, "more audit row")}.` : "That shows 90% found.";
}

function openAudit() {
  const count = h("input", { type: "number", min: 1, max: 100000, value: FIRST_SAMPLE, required: "", "aria-label": "Rows to draw" });
  const draw = (event) => {
    event.preventDefault();
    write({
      what: "the sample", verbs: ["Drawing", "drawn"], path: "audit", body: { count: count.valueAsNumber },
      then: (view) => (closeSheet(), show(view, { view: "card" })),
    });
  };
  openSheet("Audit", "narrow",
    h("p", "Rows are drawn at random from all that have no verdict, and come first in the queue. You can draw more at any time."),
    h("p.quiet", advice(state.progress)),
    h("form.actions", { onsubmit: draw }, h("label.field", count), h("button.outlined", { "data-records": "" }, "Draw rows")));
}

panel("remaining", ["progress"], ({ progress }) => {
  const { value, value_found, forecast, audit_open, remaining, labelled } = progress;
  const done = remaining && !remaining.unlabelled && !remaining.later;
  return labelled + audit_open > 0 && [
    h("h2.unseen", "What is left"),
    value && figure(["Found in ", h("bdi", value)], value_found.toLocaleString("en-US", { maximumFractionDigits: 2 })),
    forecast && figure(`Expected in the next ${forecast.answers}`, `about ${Math.round(forecast.finds)}`),
    audit_open > 0 && figure("Audit rows to answer", number(audit_open)),
    remaining && h("p.small", remaining.text),
    !audit_open && !done && [
      h("p.quiet.small", advice(progress)),
      h("button.outlined", { onclick: openAudit, "data-key": "audit" }, remaining ? "Draw more…" : "Audit what is left…"),
    ],
  ];
});
