// Rules are slow next to a verdict, so they are fetched in the pauses, one request at a time.

import { getSlowly } from "../api.js";
import { announce, byId, counted, fill, h, number } from "../dom.js";
import { command } from "../keys.js";
import { badge } from "../parts.js";
import { panel } from "../slots.js";
import { watch } from "../state.js";
import { openList } from "./list.js";

const PAUSE_MS = 700;
const LONGEST_WAIT_MS = 8000;
const [updating, found] = [h("span.quiet"), h("div", { id: "rules" })];
let version = null;
let timer;
let staleSince = null;
let fetching = false;

panel("rules-panel", [], () => [h("h2", "Rules so far ", updating), found]);
command({ key: "R", text: "Go to the rules", run: () => byId("rules").querySelector("button")?.focus() });

watch(["progress"], ({ progress }) => {
  if (progress.version !== version) refresh(version === null ? 0 : PAUSE_MS);
  version = progress.version;
});

function refresh(pause) {
  staleSince ??= performance.now();
  fill(updating, "updating…");
  clearTimeout(timer);
  timer = setTimeout(fetchRules, performance.now() - staleSince > LONGEST_WAIT_MS ? 0 : pause);
}

async function fetchRules() {
  if (fetching || staleSince === null) return;
  [fetching, staleSince] = [true, null];
  try {
    const { rules, why_none } = await getSlowly("rules");
    announce(found, rules.length ? rules.map(entry) : h("p.quiet.small.sentence", `${why_none}.`));
  } catch (error) {
    announce(found, h("p.quiet.small", `The rules could not be worked out: ${error.message}.`));
    version = null;
  }
  fetching = false;
  if (staleSince === null) fill(updating);
  else refresh(PAUSE_MS);
}

const condition = ({ text }, index) => h("code", index > 0 && h("span.quiet", "and "), h("bdi", text));

const entry = (rule) =>
  h("button.rule", { onclick: () => openRule(rule), "data-key": rule.key },
    rule.conditions.length ? rule.conditions.map(condition) : rule.text,
    h("span.coverage",
      badge("anomaly", counted(rule.anomalies, "anomaly", "anomalies")),
      badge("nominal", `${number(rule.nominals)} nominal`),
      h("span", `${number(rule.unreviewed)} unreviewed`),
      rule.skipped > 0 && h("span", `${number(rule.skipped)} skipped`)),
    rule.incident && h("span.quiet.small", "Describes one incident, so it says little about later rows."));

function openRule({ key, text, sql }) {
  const copy = h("button.link", {
    onclick: () => navigator.clipboard.writeText(sql).then(() => fill(copy, "Copied"), () => fill(copy, "Select it to copy")),
  }, "Copy SQL");
  const about = sql
    ? h("details.small", h("summary", "As SQL"), h("p.banner.sql", h("code", `WHERE ${sql}`), copy))
    : h("p.quiet.small", "A plain WHERE cannot say this rule. Export writes a whole query.");
  openList({ title: text, path: `rules/${key}`, about, slice: { rule: key } });
}
