// Rules are slow next to a verdict, so they are fetched in the pauses, one request at a time.

import { get } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { coverage, openRule } from "./sheets.js";

const PAUSE_MS = 700;
const LONGEST_WAIT_MS = 8000;
let timer;
let staleSince = null;
let fetching = false;

export function refreshRules(pause = PAUSE_MS) {
  staleSince ??= performance.now();
  fill(byId("rules-state"), "updating…");
  clearTimeout(timer);
  timer = setTimeout(fetchRules, performance.now() - staleSince > LONGEST_WAIT_MS ? 0 : pause);
}

const condition = ({ text }, index) => h("code", index > 0 && h("span.quiet", "and "), h("bdi", text));

const entry = (rule) =>
  h("button.rule", { onclick: () => openRule(rule), "data-key": rule.key },
    rule.conditions.length ? rule.conditions.map(condition) : rule.text, coverage(rule));

async function fetchRules() {
  if (fetching || staleSince === null) return;
  [fetching, staleSince] = [true, null];
  try {
    const { rules, why_none } = await get("rules");
    fill(byId("rules"), rules.length ? rules.map(entry) : h("p.quiet.small.sentence", `${why_none}.`));
  } catch (error) {
    fill(byId("rules"), h("p.quiet.small", `The rules could not be worked out: ${error.message}.`));
  }
  fetching = false;
  if (staleSince === null) fill(byId("rules-state"));
  else refreshRules();
}
