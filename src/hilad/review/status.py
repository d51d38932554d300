"""How far a review has come. Nothing here fits a model."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from hilad.drift import DriftReport
from hilad.session import How, Remaining, Session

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
    verdicts, skipped, held = session.labels, session.skipped, session.ids
    finds, replaced = session.finds, session.replaced
    hits = [answer.finds > 0 for answer in session.answers if answer.how is How.ASKED]
    recent, anomalies = hits[-RECENT_ANSWERS:], sum(finds)
    # A stream keeps every labelled row, but may have let the others go.
    passed = np.setdiff1d(
        np.append(replaced, np.array(skipped, np.int64)),
        [v.id for v in verdicts] if len(replaced) else [],
    )
    passed_held = int((held.searchsorted(passed, "right") - held.searchsorted(passed)).sum())
    return Status(
        rows=session.arrived,
        held=len(held),
        waiting=session.waiting,
        labelled=len(verdicts),
        anomalies=anomalies,
        nominals=len(verdicts) - anomalies,
        skipped=len(skipped),
        replaced=len(replaced),
        unreviewed=len(held) - len(verdicts) - passed_held,
        answers=len(finds),
        curve=list(accumulate(finds)),
        recent_labels=len(recent),
        recent_hits=sum(recent),
        recent_hit_rate=sum(recent) / len(recent) if recent else None,
        since_last_hit=[*reversed(hits), True].index(True),
        value=session.settings.value,
        value_found=value_found(session),
        audit_open=len(session.audit_queue),
        remaining=session.remaining(),
        tags=dict(
            Counter(
                verdict.tag for verdict in verdicts if verdict.tag and verdict.anomaly
            ).most_common()
        ),
        notices=(notices := session.notices),
        notice_count=len(notices) + session.notices_dropped,
        alerts=session.alerts,
    )


def value_found(session: Session) -> float | None:
    if (name := session.settings.value) is None:
        return None
    finds = [verdict.id for verdict in session.labels if verdict.anomaly]
    amounts = np.abs(session.rows(finds).numbers(name).astype(np.float64)) if finds else np.empty(0)
    return float(amounts[np.isfinite(amounts)].sum())
