// Who else is at work, an answer that was held back, and disagreements.

import { get } from "../api.js";
import { catchUp, write } from "../desk.js";
import { counted, h, number } from "../dom.js";
import { choice, given, rowLink } from "../parts.js";
import { alert, openSheet, panel } from "../slots.js";
import { update } from "../state.js";
import { paged } from "../tables.js";

const names = (all) => all.map((who, at) => [at > 0 && ", ", h("bdi", who)]);

panel("team", ["progress"], ({ progress: { who, named, colleagues, disagreements } }) =>
  (named || colleagues.length > 0 || disagreements > 0) && [
    h("h2", "Team"),
    h("p.small", "You answer as ", h("strong", h("bdi", who)), ".", colleagues.length > 0 && [" Also at work: ", names(colleagues), "."]),
    disagreements > 0 && h("button.link", { onclick: openDisagreements, "data-key": "disagreements" }, `${counted(disagreements, "disagreement")} to settle`),
  ]);

alert("conflict", "caution", ["conflict"], ({ conflict }) => conflict && [
  h("div",
    h("p", h("strong", conflict.headline), ` ${conflict.advice}`),
    h("ul.small", conflict.changed.map((entry) => h("li", rowLink(entry.id),
      entry.rows > 1 && ` and ${number(entry.rows - 1)} more`, ": ", entry.who ? given(entry) : "its verdict was taken back")))),
  h("button.link", { onclick: () => update({ conflict: null }) }, "Dismiss"),
], { overSheets: true });

function openDisagreements() {
  const notes = new Map(); // by row, so that they outlive a redrawing
  function refresh() {
    list.load();
    catchUp({ anyway: true });
  }
  function entry({ id, rows, verdicts }, seen) {
    const note = h("input", {
      "aria-label": `Why row ${id} is settled so`, placeholder: "Why", maxlength: 10000, autocomplete: "off",
      value: notes.get(id), "data-key": `why ${id}`, oninput: () => notes.set(id, note.value),
    });
    const settle = (verdict) => write({
      what: `row ${id}`, verbs: ["Settling", "settled"], path: "settle",
      body: { id, verdict, note: note.value.trim() || null, seen }, then: refresh, ifHeldBack: refresh,
    });
    return h("li.dispute",
      h("h3", rowLink(id), rows > 1 && h("span.quiet", ` and ${counted(rows - 1, "more row")}`)),
      verdicts.map((verdict) => h("p", given(verdict))),
      h("div.actions", h("label.field", note), h("div.actions",
        h("span.quiet", "Settle as"), choice(id, null, settle, { "data-records": "", "aria-pressed": null }))));
  }
  const list = paged((offset) => get("disagreements", { offset }), ({ rows, seen }) =>
    rows.length ? h("ul", rows.map((row) => entry(row, seen))) : h("p.quiet", "No reviewers disagree."));
  openSheet("Disagreements", "narrow", h("p.quiet", "Until a row is settled, the model learns from its last verdict."), list.element);
  list.load(0);
}
