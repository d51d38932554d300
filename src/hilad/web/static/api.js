// Calls to the server, each with this page's token and seat. They keep `state.connection` true.

import { randomName, seat, token } from "./seat.js";
import { state, update } from "./state.js";

const HEADERS = { Authorization: `Bearer ${token}`, "Hilad-Seat": seat, "Content-Type": "application/json" };
const SLOW_MS = 3000;
const READ_MS = 60_000;
const WRITE_MS = 15_000; // doubles with each try, as the server may only be busy
const RETRY_MS = 1000;
const NO_SERVER = [502, 503, 504];

const overdue = new Set();

/** `outcome` is "refused" if the server said no, "unknown" if it failed, or "silent". A `conflict` tells what changed. */
class Failure extends Error {
  constructor(message, outcome, conflict) {
    super(message);
    Object.assign(this, { outcome, conflict });
  }
}

/** A call with no `patience` is expected to take long. */
async function call(path, { patience, read = (response) => response.json(), headers, ...options }) {
  const timer = patience && setTimeout(() => (overdue.add(timer), update({ connection: "slow" })), SLOW_MS);
  let connection = "lost";
  try {
    const response = await fetch(`/api/${path}`, {
      ...options,
      headers: { ...HEADERS, ...headers },
      signal: patience && AbortSignal.timeout(patience),
    });
    if (NO_SERVER.includes(response.status)) throw new Error("a proxy answered");
    const content = await (response.ok ? read(response) : response.json());
    connection = response.status === 403 ? "refused" : "fine";
    if (response.ok) return content;
    throw new Failure(content.error, response.status === 500 ? "unknown" : "refused", response.status === 409 && content);
  } catch (error) {
    throw error instanceof Failure ? error : new Failure("hilad is not answering", "silent");
  } finally {
    clearTimeout(timer);
    overdue.delete(timer);
    update({ connection: connection === "fine" && overdue.size ? "slow" : connection });
  }
}

const address = (path, query) =>
  `${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`;

export const get = (path, query = {}) => call(address(path, query), { patience: READ_MS });

/** For what takes as long as the table is large. */
export const getSlowly = (path, query = {}) => call(address(path, query), {});

/** A download, with remarks on anything that it lacks. */
export const file = (path, query = {}) => call(address(path, query), {
  read: async (response) => ({ blob: await response.blob(), remarks: JSON.parse(response.headers.get("Hilad-Remarks")) ?? [] }),
});

addEventListener("pagehide", () => fetch("/api/leave", { method: "POST", headers: HEADERS, keepalive: true }).catch(() => {}));

/** Sends until the server answers. Every try has the same key, so the server acts on one only. */
export async function post(path, body) {
  const headers = { "Idempotency-Key": randomName() };
  for (let tries = 0; ; tries++) {
    const patience = WRITE_MS * 2 ** Math.min(tries, 4);
    try {
      return await call(path, { method: "POST", body: JSON.stringify(body), headers, patience });
    } catch (error) {
      // A server that was started anew cannot tell what became of the earlier tries.
      if (error.outcome === "refused" && tries && state.connection === "refused") error.outcome = "unknown";
      if (error.outcome !== "silent") throw error;
    }
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}
