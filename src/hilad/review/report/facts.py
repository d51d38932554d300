"""What a report is made from."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from hilad.review.status import Status, amounts, status
from hilad.session import How, Session, Verdict

MOST_KINDS = 40
MOST_FINDINGS = 200


class Finding(NamedTuple):
    """The anomalous rows of one kind that one decision covers. The judged one comes first."""

    verdicts: list[Verdict]
    value: float

    @property
    def ids(self) -> list[int]:
        return [verdict.id for verdict in self.verdicts]


class Kind(NamedTuple):
    tag: str | None
    findings: list[Finding]  # by value, then by size, then in the order found

    @property
    def rows(self) -> int:
        return sum(len(finding.verdicts) for finding in self.findings)

    @property
    def value(self) -> float:
        return float(sum(finding.value for finding in self.findings))


@dataclass(frozen=True)
class Facts:
    session: Session
    status: Status
    verdicts: list[Verdict]
    conditions: dict[int, str]  # by action
    undecided: int  # rows with no verdict, less those that a newer version has replaced

    @classmethod
    def of(cls, session: Session) -> "Facts":
        _ = session.schema  # which says if there are no rows yet
        verdicts, now = session.labels, status(session)
        conditions = {each.action: each.where for each in session.answers if each.where}
        closed = np.union1d(session.replaced, [verdict.id for verdict in verdicts])
        return cls(session, now, verdicts, conditions, now.rows - len(closed))

    @cached_property
    def ways(self) -> Counter[tuple[How, bool]]:
        """How many verdicts came in each way, by whether they say anomaly."""
        return Counter((verdict.how, verdict.anomaly) for verdict in self.verdicts)

    def came(self, *ways: How) -> int:
        return sum(self.ways[how, anomaly] for how in ways for anomaly in (True, False))

    @cached_property
    def kinds(self) -> list[Kind]:
        """The largest first, and last the findings with no tag."""
        finds = [verdict for verdict in self.verdicts if verdict.anomaly]
        groups: dict[tuple[str | None, int], list[Verdict]] = {}
        for verdict in sorted(finds, key=lambda verdict: verdict.covered_by is not None):
            decision = -verdict.action if verdict.how is How.CONDITION else verdict.lead
            groups.setdefault((verdict.tag or None, decision), []).append(verdict)
        values, kinds = self._values([verdict.id for verdict in finds]), dict[str | None, Kind]()
        for (tag, _), verdicts in groups.items():
            value = float(sum(values.get(verdict.id, 0.0) for verdict in verdicts))
            kinds.setdefault(tag, Kind(tag, [])).findings.append(Finding(verdicts, value))
        for kind in kinds.values():
            kind.findings.sort(key=lambda finding: (-finding.value, -len(finding.verdicts)))
        return sorted(kinds.values(), key=lambda kind: (not kind.tag, -kind.value, -kind.rows))

    def _values(self, ids: list[int]) -> dict[int, float]:
        if self.status.value is None or not ids:
            return {}
        values = amounts(self.session.rows(ids), self.status.value)
        return dict(zip(ids, values.tolist(), strict=True))

    @property
    def findings(self) -> int:
        return sum(len(kind.findings) for kind in self.kinds)

    def shown(self) -> Iterator[tuple[Kind, list[Finding]]]:
        """The kinds that there is room for, each with an even share of the findings."""
        kinds = [*filter(lambda k: k.tag, self.kinds)][:MOST_KINDS]
        kinds += [kind for kind in self.kinds if not kind.tag]
        turns = zip_longest(*([at] * len(kind.findings) for at, kind in enumerate(kinds)))
        places: Iterable[int] = (at for turn in turns for at in turn if at is not None)
        shares = Counter(islice(places, MOST_FINDINGS))
        return ((kind, kind.findings[: shares[at]]) for at, kind in enumerate(kinds))
