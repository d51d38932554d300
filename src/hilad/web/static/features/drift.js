// Drift: a banner until it is dismissed, and every alert in a sheet.

import { recall, remember } from "../cookies.js";
import { counted, h } from "../dom.js";
import { alert, openSheet, panel } from "../slots.js";
import { state, update } from "../state.js";

const cookie = () => `drift-${state.progress.identity}`;

function dismiss() {
  const { window } = state.progress.alerts.at(-1);
  remember(cookie(), window);
  update({ driftDismissed: window });
}

const extent = ({ first_id, last_id, first_time, last_time }) =>
  `rows ${first_id} to ${last_id}${first_time ? ` (${first_time} to ${last_time})` : ""}`;

const moved = ({ columns }) => columns.length
  ? h("ul.small", { tabindex: 0, "aria-label": "The columns that moved" }, columns.map(({ column, change }) => h("li", h("strong", h("bdi", column)), ` ${change}`)))
  : h("p.small", "The columns now combine in other ways.");

const openDrift = () => openSheet("Drift", "narrow", state.progress.alerts.toReversed().map((each) =>
  h("section", h("h3.sentence", extent(each)), moved(each))));

alert("drift", "caution", ["progress", "driftDismissed"], ({ progress: { alerts }, driftDismissed }) => {
  const fresh = alerts.filter(({ window }) => window > Number(driftDismissed ?? recall(cookie()) ?? -1));
  const newest = fresh.at(-1);
  return newest && [
    h("div", h("p", h("strong", "The data has drifted"), ` in ${extent(newest)}`, fresh.length > 1 && `, and in ${counted(fresh.length - 1, "window")} before`), moved(newest)),
    h("button.link", { onclick: dismiss }, "Dismiss"),
  ];
});

panel("drifts", ["progress"], ({ progress: { alerts } }) =>
  alerts.length > 0 && [h("h2", "Drift"), h("button.link", { onclick: openDrift }, counted(alerts.length, "alert"))]);
