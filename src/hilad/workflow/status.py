"""How far a review has come. Nothing here fits a model."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from hilad.drift import DriftReport
from hilad.session import Session

RECENT_LABELS = 20


@dataclass(frozen=True)
class Status:
    rows: int  # that have arrived
    held: int  # fewer than `rows` once a stream has let some go
    waiting: int  # in the window being filled
    labelled: int
    anomalies: int
    nominals: int
    skipped: int
    unreviewed: int  # held, and neither labelled nor skipped
    curve: list[int]  # anomalies found after each label
    recent_labels: int
    recent_hits: int
    recent_hit_rate: float | None  # from 0 to 1; None before the first label
    since_last_hit: int  # labels since the latest anomaly
    tags: dict[str, int]  # commonest first
    notices: list[str]
    alerts: list[DriftReport]

    def to_dict(self) -> dict[str, Any]:
        alerts = [alert.to_dict() | {"text": str(alert)} for alert in self.alerts]
        return vars(self) | {"alerts": alerts}


def status(session: Session) -> Status:
    verdicts, skipped, held = session.labels, session.skipped, session.ids
    hits = [verdict.anomaly for verdict in verdicts]
    recent = hits[-RECENT_LABELS:]
    # A stream keeps every labelled row, but may have let a skipped one go.
    skipped_held = int((held.searchsorted(skipped, "right") - held.searchsorted(skipped)).sum())
    return Status(
        rows=session.arrived,
        held=len(held),
        waiting=session.waiting,
        labelled=len(hits),
        anomalies=sum(hits),
        nominals=len(hits) - sum(hits),
        skipped=len(skipped),
        unreviewed=len(held) - len(hits) - skipped_held,
        curve=list(accumulate(map(int, hits))),
        recent_labels=len(recent),
        recent_hits=sum(recent),
        recent_hit_rate=sum(recent) / len(recent) if recent else None,
        since_last_hit=[*reversed(hits), True].index(True),
        tags=dict(Counter(verdict.tag for verdict in verdicts if verdict.tag).most_common()),
        notices=session.notices,
        alerts=session.alerts,
    )
