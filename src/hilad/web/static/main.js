// The page's parts. A feature plugs itself in when it is imported, and panels stand in this order.

import "./frame.js";
import "./dock.js";
import "./features/progress.js";
import "./features/remaining.js";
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

async function keepInStep() {
  if (!state.progress || (!document.hidden && !state.request)) await catchUp();
  setTimeout(keepInStep, POLL_MS);
}

keepInStep();
addEventListener("focus", () => state.request || catchUp());
