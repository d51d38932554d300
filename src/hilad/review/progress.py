"""A session's status, cut down to what fits beside a card however long the review runs."""

from collections.abc import Collection
from typing import Any

import numpy as np

from hilad.errors import InputError
from hilad.review.history import latest
from hilad.review.status import AHEAD, RECENT_ANSWERS, USUAL_SHARE, Status, status
from hilad.session import Session
from hilad.session.labels import hits
from hilad.session.slices import Where
from hilad.verdicts import word

CURVE_POINTS = 200
LATEST_SHOWN = 5
MOST_TAGS = 50


def progress(
    session: Session, where: Where | None = None, withheld: Collection[int] = ()
) -> dict[str, Any]:
    state = status(session)
    found = [0, *state.curve]
    labels = np.linspace(0, state.answers, min(len(found), CURVE_POINTS)).round().astype(int)
    return state.to_dict() | {
        "columns": len(session.schema.names) if state.held else 0,
        "stream": session.settings.window is not None,
        "scan": session.source is not None,
        "curve": [(count, found[count]) for count in labels.tolist()],
        "recent": list(map(word, hits(session.answers)[-RECENT_ANSWERS:])),
        "recent_span": RECENT_ANSWERS,
        "forecast": _forecast(session, state, where),
        "audit_needs": state.remaining and state.remaining.needed(share=USUAL_SHARE),
        "outlook": _outlook(state),
        "tags": list(state.tags.items())[:MOST_TAGS],
        "latest": latest(session, LATEST_SHOWN, withheld),
        "disagreements": len(session.team.disagreements()),
    }


def _forecast(session: Session, state: Status, where: Where | None) -> dict[str, float] | None:
    if not (answers := min(AHEAD, state.unreviewed)):
        return None
    try:
        return {"answers": answers, "finds": session.forecast(answers, where=where)}
    except InputError:  # the slice names a column that has since changed, as the card will say
        return None


def _outlook(state: Status) -> str:
    """The queue offers only what the model suspects, so its hit rate is no reason to stop."""
    if not state.recent_labels:
        return "The curve rises with each anomaly that you find."
    if state.since_last_hit >= RECENT_ANSWERS:
        dry = f"None in the last {state.since_last_hit:,} answers."
        return f"{dry} That does not tell how many are left."
    return f"{state.recent_hits} of the last {state.recent_labels} labelled anomalous."
