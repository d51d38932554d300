"""How far a review has come. Nothing here fits a model."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from hilad.compute import Floats
from hilad.drift import DriftReport
from hilad.session import Remaining, Session
from hilad.session.labels import hits
from hilad.table import Table

RECENT_ANSWERS = 20
AHEAD = 50  # answers that a forecast is for
USUAL_SHARE = 0.9  # of the anomalies, that an audit sets out to show found


@dataclass(frozen=True)
class Status:
    rows: int  # that have arrived
    held: int  # fewer than `rows` once a stream has let some go
    waiting: int  # in the window being filled
    labelled: int
    anomalies: int
    nominals: int
    skipped: int
    replaced: int  # by a newer version of their record
    unreviewed: int  # held, and none of labelled, skipped and replaced
    answers: int  # human decisions, however many rows each covered
    curve: list[int]  # anomalies found after each answer
    recent_labels: int  # this and the next three count answers to rows from the queue
    recent_hits: int
    recent_hit_rate: float | None  # from 0 to 1; None before the first
    since_last_hit: int  # since the latest anomaly
    value: str | None  # the column of amounts, if the queue goes by one
    value_found: float | None  # their sum over the anomalies, signs aside
    audit_open: int  # rows that were drawn and await their verdicts
    remaining: Remaining | None
    tags: dict[str, int]  # of the anomalies, commonest first
    notices: list[str]
    notice_count: int  # with those that are no longer kept
    alerts: list[DriftReport]

    def to_dict(self) -> dict[str, Any]:
        alerts = [alert.to_dict() | {"text": str(alert)} for alert in self.alerts]
        return vars(self) | {
            "alerts": alerts,
            "remaining": self.remaining and self.remaining.to_dict(),
        }


def status(session: Session) -> Status:
    with session.steady():
        return _status(session)


def _status(session: Session) -> Status:
    verdicts, skipped, replaced = session.verdicts, session.skipped, session.replaced
    finds, asked, value = session.finds, hits(session.answers), session.settings.value
    found = [verdict for verdict in verdicts.values() if verdict.anomaly]
    recent, anomalies = asked[-RECENT_ANSWERS:], len(found)
    # A stream keeps every labelled row, but may have let the others go.
    passed = [row for row in {*skipped, *replaced.tolist()} if row not in verdicts]
    held = session.ids if passed else np.empty(0)
    passed_held = int((held.searchsorted(passed, "right") - held.searchsorted(passed)).sum())
    worth = amounts(session.rows(v.id for v in found), value).sum() if value and found else 0
    return Status(
        rows=session.arrived,
        held=session.held,
        waiting=session.waiting,
        labelled=len(verdicts),
        anomalies=anomalies,
        nominals=len(verdicts) - anomalies,
        skipped=len(skipped),
        replaced=len(replaced),
        unreviewed=session.held - len(verdicts) - passed_held,
        answers=len(finds),
        curve=list(accumulate(finds)),
        recent_labels=len(recent),
        recent_hits=sum(recent),
        recent_hit_rate=sum(recent) / len(recent) if recent else None,
        since_last_hit=[*reversed(asked), True].index(True),
        value=value,
        value_found=None if value is None else float(worth),
        audit_open=len(session.audit_queue),
        remaining=session.remaining(),
        tags=dict(Counter(verdict.tag for verdict in found if verdict.tag).most_common()),
        notices=(notices := session.notices),
        notice_count=len(notices) + session.notices_dropped,
        alerts=session.alerts,
    )


def amounts(table: Table, name: str) -> Floats:
    """Signs aside, and 0 for a gap."""
    return np.nan_to_num(np.abs(table.numbers(name).astype(np.float64)), posinf=0)
