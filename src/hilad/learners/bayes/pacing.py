"""When to refit, renew the shortlist and scout. All are functions of the verdicts alone."""

from typing import NamedTuple

FIRST_GAP = 6
GROWTH = 0.4
LONGEST_GAP = 256
DROUGHT = 16
FIRST_DROUGHT = 4
MEMORY = 0.85
BOLDNESS = 0.25
BOLDER = 0.0


class Pace(NamedTuple):
    count: int = 0
    fitted: int = 0  # the number of verdicts at the last refit
    listed: int = 0  # and at the last renewal of the shortlist
    finds: int = 0
    misses: int = 0  # since the last find
    hit_rate: float = 1.0

    @property
    def gap(self) -> int:
        """The number of verdicts from the last refit to the next."""
        return min(max(FIRST_GAP, int(GROWTH * self.fitted)), LONGEST_GAP)

    @property
    def scouting(self) -> bool:
        patience = min(FIRST_DROUGHT * (1 + self.finds), DROUGHT)
        return self.misses >= patience and (self.misses - patience) % 2 == 0

    @property
    def boldness(self) -> float:
        """How many standard deviations of doubt count in a row's favour."""
        return BOLDNESS + BOLDER * (1 - self.hit_rate) ** 4

    def after(self, anomaly: bool) -> "Pace":
        count = self.count + 1
        refit = count == self.fitted + self.gap
        # A find after a drought may be of a family whose other rows are not on the shortlist.
        breakthrough = anomaly and self.misses >= (DROUGHT if self.finds else FIRST_DROUGHT)
        return Pace(
            count,
            count if refit else self.fitted,
            count if refit or breakthrough else self.listed,
            self.finds + anomaly,
            0 if anomaly else self.misses + 1,
            MEMORY * self.hit_rate + (1 - MEMORY) * anomaly,
        )
