"""A session's status, cut down to what fits beside a card however long the review runs."""

from itertools import islice, pairwise
from typing import Any

import numpy as np

from hilad.review.history import history
from hilad.review.status import RECENT_ANSWERS, Status, status
from hilad.session import Session
from hilad.verdicts import word

CURVE_POINTS = 200
LATEST_SHOWN = 5
MOST_TAGS = 50


def progress(session: Session) -> dict[str, Any]:
    state = status(session)
    found = [0, *state.curve]
    labels = np.linspace(0, state.answers, min(len(found), CURVE_POINTS)).round().astype(int)
    return state.to_dict() | {
        "columns": len(session.schema.names) if state.held else 0,
        "stream": session.settings.window is not None,
        "curve": [(count, found[count]) for count in labels.tolist()],
        "recent": [word(b > a) for a, b in pairwise(found[-RECENT_ANSWERS - 1 :])],
        "recent_span": RECENT_ANSWERS,
        "outlook": _outlook(state),
        "tags": list(islice(state.tags.items(), MOST_TAGS)),
        "latest": history(session).rows[:LATEST_SHOWN],
    }


def _outlook(state: Status) -> str:
    if not state.labelled:
        return "The curve flattens as anomalies run out."
    if state.anomalies and state.since_last_hit >= RECENT_ANSWERS:
        return (
            f"None in the last {state.since_last_hit:,} answers. The known kinds may have run out."
        )
    return f"{state.recent_hits} of the last {state.recent_labels} labelled anomalous."
