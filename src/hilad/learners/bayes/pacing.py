"""When to refit, renew the shortlist and scout. All are functions of the verdicts alone."""

from typing import NamedTuple

FIRST_GAP = 6
GROWTH = 0.4
LONGEST_GAP = 256
FIRST_PATIENCE = 4  # misses before scouting, while nothing has been found
MODEL_TURN = 8  # the model then still has one question in this many
PATIENCE = 11  # the same once something has been found
WEARINESS = 1.2  # how much longer the wait grows with each scouted miss
MEMORY = 0.8
LONG_MEMORY = 0.99
BOLDNESS = (0.15, 0.3, 1.5)  # always; as the hit rate nears 0; in a slump


class Pace(NamedTuple):
    told: int = 0  # the number of verdicts
    fitted: int = 0  # that number at the last refit
    listed: int = 0  # and at the last renewal of the shortlist
    found: bool = False
    hit_rate: float = 1.0  # of late
    usual_rate: float = 1.0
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
        return self.told >= FIRST_PATIENCE and (self.told + 1 - FIRST_PATIENCE) % MODEL_TURN > 0

    @property
    def boldness(self) -> float:
        """How many standard deviations of doubt count in a row's favour."""
        least, when_missing, in_slump = BOLDNESS
        slump = max(self.usual_rate - self.hit_rate, 0.0)
        return least + when_missing * (1 - self.hit_rate) + in_slump * slump**3

    def after(self, anomaly: bool) -> "Pace":
        told, scouting, blanks = self.told + 1, self.scouting, self.blanks
        refit = told == self.fitted + self.gap
        if scouting and self.found:
            blanks = blanks // 2 if anomaly else blanks + 1
        # A scouted find may be of a family whose other rows are not on the shortlist.
        breakthrough = anomaly and (scouting or self.drought >= PATIENCE)
        return Pace(
            told=told,
            fitted=told if refit else self.fitted,
            listed=told if refit or breakthrough else self.listed,
            found=self.found or anomaly,
            hit_rate=MEMORY * self.hit_rate + (1 - MEMORY) * anomaly,
            usual_rate=LONG_MEMORY * self.usual_rate + (1 - LONG_MEMORY) * anomaly,
            drought=0 if anomaly else self.drought + (not scouting),
            scouted=self.scouted + scouting,
            blanks=blanks,
        )
