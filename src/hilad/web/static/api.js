// Calls to the server, each with this launch's token.

const token = new URLSearchParams(location.search).get("token");

export class Failure extends Error {
  /** `refused` is true when the server said no, and false when its answer is unknown. */
  constructor(message, refused) {
    super(message);
    this.refused = refused;
  }
}

async function call(path, options, read) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  try {
    const response = await fetch(`/api/${path}`, { ...options, headers });
    if (response.ok) return await read(response);
    throw new Failure((await response.json()).error, response.status !== 500);
  } catch (error) {
    throw error instanceof Failure ? error : new Failure("hilad is not answering", false);
  }
}

const json = (response) => response.json();

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return call(`${path}?${new URLSearchParams(given)}`, {}, json);
}

export const post = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) }, json);

export const file = (path) => call(path, {}, (response) => response.blob());
