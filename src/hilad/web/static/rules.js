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

async function fetchRules() {
  if (fetching || staleSince === null) return;
  [fetching, staleSince] = [true, null];
  try {
    const { rules, why_none } = await get("rules");
    const entry = (rule) =>
      h("button.rule", { onclick: () => openRule(rule), "data-key": rule.key }, h("code", rule.text), coverage(rule));
    fill(byId("rules"), rules.length ? rules.map(entry) : h("p.quiet.small", why_none));
  } catch (error) {
    fill(byId("rules"), h("p.quiet.small", `The rules could not be worked out: ${error.message}.`));
  }
  fetching = false;
  if (staleSince === null) fill(byId("rules-state"));
  else refreshRules();
}
