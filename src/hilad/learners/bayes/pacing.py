"""When to refit, renew the shortlist and scout. All are functions of the verdicts alone."""

from typing import NamedTuple

FIRST_GAP = 6
GROWTH = 0.4
LONGEST_GAP = 256
FIRST_PATIENCE = 4  # misses before scouting, while nothing has been found
MODEL_TURN = 8  # the model then still has one question in this many
PATIENCE = 16  # the same once something has been found
WEARINESS = 1.0  # how much longer the wait grows with each scouted miss
MEMORY = 0.8
BOLDNESS = 0.3
BOLDER = 0.8


class Pace(NamedTuple):
    count: int = 0  # of verdicts
    fitted: int = 0  # the count at the last refit
    listed: int = 0  # and at the last renewal of the shortlist
    found: bool = False
    hit_rate: float = 1.0  # of late
    drought: int = 0  # the model's misses since the last find
    scouted: int = 0
    blanks: int = 0  # the scout's misses since the first find, halved by each of its own

    @property
    def gap(self) -> int:
        """The number of verdicts from the last refit to the next."""
        return min(max(FIRST_GAP, int(GROWTH * self.fitted)), LONGEST_GAP)

    @property
    def scouting(self) -> bool:
        """After the first find, scouting costs no more questions than the longest drought."""
        if self.found:
            return self.drought >= PATIENCE + WEARINESS * self.blanks
        return self.count >= FIRST_PATIENCE and (self.count + 1 - FIRST_PATIENCE) % MODEL_TURN > 0

    @property
    def boldness(self) -> float:
        """How many standard deviations of doubt count in a row's favour."""
        return BOLDNESS + BOLDER * (1 - self.hit_rate) ** 4

    def after(self, anomaly: bool) -> "Pace":
        count, scouting, blanks = self.count + 1, self.scouting, self.blanks
        refit = count == self.fitted + self.gap
        if scouting and self.found:
            blanks = blanks // 2 if anomaly else blanks + 1
        # A scouted find may be of a family whose other rows are not on the shortlist.
        breakthrough = anomaly and (scouting or self.drought >= PATIENCE)
        return Pace(
            count=count,
            fitted=count if refit else self.fitted,
            listed=count if refit or breakthrough else self.listed,
            found=self.found or anomaly,
            hit_rate=MEMORY * self.hit_rate + (1 - MEMORY) * anomaly,
            drought=0 if anomaly else self.drought + (not scouting),
            scouted=self.scouted + scouting,
            blanks=blanks,
        )
