"""How many anomalies a review has not found, from rows that were drawn at random.

Suppose that the rows hold K anomalies. Whatever was labelled between the draws, a drawn row is then
one with the chance (K − those known) / (rows that could be drawn). A bet that anomalies come rarer
than that, or commoner, is a martingale if K is right. By Ville's inequality it multiplies its stake
by 1/α with a chance of at most α, however often one looks. The interval is every K that no bet has
refuted.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hilad.compute import Floats
from hilad.errors import SettingsError
from hilad.table.schema import counted


class Bet(NamedTuple):
    risk: float  # α
    tilts: tuple[float, ...]  # the odds of an anomaly that it bets on, over those supposed
    stakes: tuple[float, ...]


# Most of the 5% goes to the upper end, which a review stops by, and most of its stake to the
# samples of a review that is nearly done. The milder tilts narrow the interval of a large sample.
RARER = Bet(0.045, (0.14, 0.45, 0.7, 0.85), (0.9, 0.06, 0.03, 0.01))
COMMONER = Bet(0.005, (30.0, 6.0, 2.5, 1.5, 1.2), (0.2, 0.3, 0.25, 0.15, 0.1))
ROUNDING = 1.05  # of the rows that a wanted bound needs: the step from one trial to the next


class Sample(NamedTuple):
    """One entry for each drawn row, with every row of unknown truth counted one way."""

    known: Floats  # the anomalies among the rows that could not be drawn then
    among: Floats  # how many could
    finds: int

    def refutes(self, total: int, bet: Bet) -> bool:
        chances = np.clip((total - self.known) / self.among, 0, 1)
        gains = [self.finds * np.log(t) - np.log1p((t - 1) * chances).sum() for t in bet.tilts]
        return bool(np.logaddexp.reduce(gains + np.log(bet.stakes)) >= -np.log(bet.risk))

    def most(self, totals: range) -> int:
        """The largest of these totals that is not refuted, or one less than the first."""
        return totals.start - 1 + bisect_left(totals, True, key=lambda k: self.refutes(k, RARER))

    def fewest(self, totals: range) -> int:
        return totals.start + bisect_left(totals, True, key=lambda k: not self.refutes(k, COMMONER))

    def likeliest(self) -> float:
        """The total at which as many finds are expected as there were."""
        return float((self.finds + (self.known / self.among).sum()) / (1 / self.among).sum())

    def followed_by(self, rows: int, found: int, among: int, rate: float) -> "Sample":
        """After more draws that find anomalies at this rate."""
        steps = np.arange(rows)
        known = np.append(self.known, found + np.floor(rate * steps + 0.5))
        return Sample(known, np.append(self.among, among - steps), self.finds + round(rate * rows))


@dataclass(frozen=True)
class Remaining:
    """The anomalies not yet found. `low` to `high` holds their number with 95% confidence.

    Attributes:
        found: the anomalies labelled among the rows that the audit stands for.
        unlabelled: the other such rows with no verdict.
        sampled: the drawn rows that count, `finds` of which were anomalies.
        later: unlabelled rows that arrived after the draw. `high` allows that any is an anomaly.
    """

    estimate: float
    low: int
    high: int
    found: int
    unlabelled: int
    sampled: int
    finds: int
    later: int
    _sample: Sample = field(repr=False, compare=False)

    @classmethod
    def of(
        cls, at_worst: Sample, at_best: Sample, found: int, unlabelled: int, later: int
    ) -> "Remaining":
        """The two samples take each row of unknown truth for an anomaly, and for a nominal row."""
        totals = range(found, found + unlabelled + 1)
        high = at_worst.most(totals) - found
        if high < 0:  # more have been found since than the sample allowed, so it was a freak
            high = unlabelled
        low = min(at_best.fewest(totals) - found, high)
        estimate = float(np.clip(at_best.likeliest() - found, low, high)) if unlabelled else 0.0
        counts = found, unlabelled, len(at_best.known), at_best.finds, later
        return cls(estimate, low, high + later, *counts, at_worst)

    @property
    def share_found(self) -> tuple[float, float, float]:
        """The estimate, low and high end, from 0 to 1, among the rows that the audit stands for."""
        left = self.estimate, self.high - self.later, self.low
        estimate, low, high = (self.found / (self.found + n) if n else 1.0 for n in left)
        return estimate, low, high

    def needed(self, *, at_most: int | None = None, share: float | None = None) -> int | None:
        """About how many more audit rows would show so few to be left, or this share found.

        It supposes that the estimate is right. None if that is more than is wanted.
        """
        if (at_most is None) == (share is None):
            raise SettingsError("give either the most anomalies left, or the share found")
        if share is not None and not 0 < share <= 1:
            raise SettingsError(f"the share found is above 0 and at most 1, not {share!r}")
        if at_most is not None and at_most < 0:
            raise SettingsError(f"the most anomalies left is 0 or more, not {at_most!r}")

        def wanted(found: int) -> int:
            return int(found * (1 / share - 1) + 1e-9) if share else int(at_most or 0)

        if self.high - self.later <= wanted(self.found):
            return 0
        if self.estimate > wanted(self.found):
            return None
        rate, rows = self.estimate / self.unlabelled, 1
        while rows < self.unlabelled:
            sample = self._sample.followed_by(rows, self.found, self.unlabelled, rate)
            found = self.found + sample.finds - self._sample.finds
            if sample.refutes(found + wanted(found) + 1, RARER):
                break
            rows = max(rows + 1, int(rows * ROUNDING))
        return min(rows, self.unlabelled)

    def __str__(self) -> str:
        high, (_, least, most) = self.high - self.later, self.share_found
        if not self.unlabelled:
            text = "Every row has a verdict, so no anomaly is left unseen."
        else:
            drawn = f"{self.finds:,} of {counted(self.sampled, 'row')} drawn at random"
            guess = f"about {round(self.estimate):,}, and " if self.estimate >= 0.5 else ""
            span = f"{self.low:,} to {high:,}" if self.low else f"at most {high:,}"
            text = (
                f"{drawn} {'was an anomaly' if self.finds == 1 else 'were anomalies'}. "
                f"Anomalies left: {guess}{span} with 95% confidence."
            )
            if self.found:
                ends = f"{np.floor(100 * least):.0f}% to {np.ceil(100 * most):.0f}%"
                text += (
                    f" The {self.found:,} found {'is' if self.found == 1 else 'are'} {ends} of all."
                )
        later = f" This leaves out {counted(self.later, 'row')} that arrived after the audit."
        return text + later * bool(self.later)

    def _repr_html_(self) -> str:
        from hilad.notebook.display import remaining_html

        return remaining_html(self)

    def to_dict(self) -> dict[str, Any]:
        share = dict(zip(("estimate", "low", "high"), self.share_found, strict=True))
        own = {name: value for name, value in vars(self).items() if name != "_sample"}
        return own | {"share_found": share, "text": str(self)}
