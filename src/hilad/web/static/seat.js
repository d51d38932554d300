// Who this page is to the server: its token, and the seat whose rows it is dealt.

export const randomName = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Storage may be switched off or full, and then nothing outlives a reload. */
export function stored(act) {
  try {
    return act(sessionStorage);
  } catch {
    return null;
  }
}

// A personal token leaves the address bar, so that nobody passes it on with the address.
const invited = location.hash.slice(1);
if (invited && stored((kept) => (kept.setItem("hilad-token", invited), true))) history.replaceState(null, "", location.pathname);
addEventListener("hashchange", () => location.reload());

export const token = invited || new URLSearchParams(location.search).get("token") || stored((kept) => kept.getItem("hilad-token"));

// The seat is stored only while the page is away, as a duplicate of an open tab gets its storage.
export const seat = stored((kept) => kept.getItem("hilad-seat")) ?? randomName();
const vacate = () => stored((kept) => kept.removeItem("hilad-seat"));
vacate();
addEventListener("pageshow", vacate);
addEventListener("pagehide", () => stored((kept) => kept.setItem("hilad-seat", seat)));
