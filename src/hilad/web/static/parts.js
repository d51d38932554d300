// Pieces that the card, the panels and the sheets share.

import { visit } from "./desk.js";
import { h, when } from "./dom.js";
import { closeSheet } from "./slots.js";

export const WORDS = { anomaly: "Anomaly", nominal: "Nominal", skip: "Skipped" };

export const mark = (verdict) => h(`i.mark.${verdict}`, { "aria-hidden": true });

export const badge = (verdict, text = WORDS[verdict]) => h(`span.badge.${verdict}`, mark(verdict), text);

/** A cell's text on one line, isolated so that its writing direction moves nothing around it. */
export const cell = (text) =>
  text === null ? h("span.gap", "missing") : h("bdi.cut", { title: text }, text);

/** Like `cell` on a few lines, for text whose end matters, such as a column's name. */
export const wrapped = (text) =>
  h("bdi.wrapped", { title: text }, text.split(/(?<=_)/).map((part) => [part, h("wbr")]));

/** Put a row on the card, from wherever the analyst is. */
export function openRow(id) {
  closeSheet();
  return visit(id);
}

export const rowLink = (id) => h("button.link", { onclick: () => openRow(id), "data-key": `row ${id}` }, `Row ${id}`);

/** Anomaly or nominal, of which `chosen` is pressed. */
export const choice = (id, chosen, choose, attributes) =>
  h("div.choice", ["anomaly", "nominal"].map((verdict) =>
    h(`button.badge.${verdict}`, {
      "aria-pressed": chosen === verdict, "aria-label": `Row ${id}: ${verdict}`, "data-key": `${id} ${verdict}`,
      onclick: (event) => choose(verdict, event), ...attributes,
    }, mark(verdict), h("span", WORDS[verdict]))));

/** One of a row's verdicts, in a line. */
export const given = ({ verdict, tag, note, who, at }) => [
  badge(verdict), tag && [" (", h("bdi", tag), ")"], " by ", h("bdi", who), `, ${when(at)}`,
  note && [": “", h("bdi", note), "”"],
];

/** The verdicts that this one replaced. A note that was carried on is shown once. */
export const before = (entry) => entry.earlier.map((earlier, at) => {
  const later = entry.earlier[at - 1] ?? entry;
  const carried = later.who === earlier.who && later.note === earlier.note;
  return h("p.small.before", "Before: ", given(carried ? { ...earlier, note: null } : earlier));
});
