// The page's parts. A feature plugs itself in when it is imported, and panels stand in this order.

import "./frame.js";
import "./dock.js";
import "./features/progress.js";
import "./features/remaining.js";
import "./features/team.js";
import "./features/list.js";
import "./features/find.js";
import "./features/rules.js";
import "./features/latest.js";
import "./features/history.js";
import "./features/drift.js";
import "./features/columns.js";
import "./features/export.js";
import "./features/help.js";
import "./card.js";

import { catchUp } from "./desk.js";
import { state } from "./state.js";

const POLL_MS = 1500;
const HIDDEN_POLL_MS = 30_000; // it keeps the row for an analyst who looks something up in another tab
let polled = 0;

async function keepInStep() {
  const due = !document.hidden || Date.now() - polled > HIDDEN_POLL_MS;
  if (!state.progress || (due && !state.request)) {
    polled = Date.now();
    await catchUp();
  }
  setTimeout(keepInStep, POLL_MS);
}

keepInStep();
addEventListener("focus", () => state.request || catchUp());
