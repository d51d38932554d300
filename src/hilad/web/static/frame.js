// The bar, the theme, and the alerts that tell whether work is safe.

import { recall, remember } from "./cookies.js";
import { announce, byId, counted, fill, h } from "./dom.js";
import { alert } from "./slots.js";
import { update, watch } from "./state.js";

watch(["progress"], ({ progress: { name, rows, columns, stream, scan, searching, resume } }) => {
  document.title = `${name} · hilad`;
  fill(byId("name"), name);
  const size = [counted(rows, "row"), columns && counted(columns, "column"), stream && "stream", scan && (searching ? "scanning…" : "scan")];
  fill(byId("size"), size.filter(Boolean).join(" · "));
  announce(byId("unkept"), !resume && ["Nothing is kept once hilad stops. Export your labels, or start with ", h("code", "--session FILE"), "."]);
});

alert("failure", "danger", ["failure"], ({ failure }) => failure && [
  h("p", h("strong", failure.headline), ` ${failure.text}`),
  h("button.link", { onclick: () => update({ failure: null }) }, "Dismiss"),
], { early: true });

const SILENCES = {
  slow: "hilad has not answered for a while. It may be busy, or suspended in its terminal.",
  lost: "hilad is not answering.",
  refused: "This address no longer opens the review.",
};

function advice(progress) {
  if (progress?.invited ?? location.pathname !== "/") return " Ask whoever runs the review, who can send you a new link.";
  return progress && (progress.resume
    ? [" If it has stopped, run ", h("code", progress.resume), " and open the new address."]
    : " If it has stopped, this review has ended, as it had no session file.");
}

alert("offline", "danger", ["connection", "request"], ({ connection, request, progress }) => connection !== "fine" && h("p",
  h("strong", SILENCES[connection]),
  request?.writes && ` ${request.doing} ${request.what} is not confirmed. The page keeps trying, and it will count once.`,
  connection !== "slow" && advice(progress)), { early: true });

alert("troubles", "caution", ["progress"], ({ progress: { troubles } }) =>
  troubles.length > 0 && h("div", troubles.map((text) => h("p.sentence", `${text}.`))));

const { dataset } = document.documentElement;
if (recall("theme")) dataset.theme = recall("theme");
byId("theme").addEventListener("click", () => {
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  remember("theme", (dataset.theme = dark ? "light" : "dark"));
});
