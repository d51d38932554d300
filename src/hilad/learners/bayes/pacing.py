"""When to refit, renew the shortlist and scout. All are functions of the verdicts alone."""

from typing import NamedTuple

from hilad.archive import archived

FIRST_GAP = 5  # between refits, in verdicts
GROWTH = 0.3
LONGEST_GAP = 256
TRUSTED = 4  # fewer finds than this may all be strays or mistakes
# The model's misses before the scout is asked, and how many more for each miss of the scout's.
PATIENCE, WEARINESS = 17, 2
EARLY_PATIENCE, EARLY_WEARINESS = 4, 1 / 6
MEMORY = 0.8
LONG_MEMORY = 0.99
BOLDNESS = (0.04, 0.45, 1.7)  # always; as the hit rate nears 0; in a slump


@archived()
class Pace(NamedTuple):
    """Refits go by verdicts. The rest goes by answers, however many rows each one covers."""

    told: int = 0  # the number of verdicts
    fitted: int = 0  # that number at the last refit
    listed: int = 0  # and at the last renewal of the shortlist
    finds: int = 0
    hit_rate: float = 1.0  # of late
    usual_rate: float = 1.0
    drought: int = 0  # the model's misses since the last find
    scouted: int = 0
    blanks: int = 0  # the scout's misses, halved by each of its finds

    @property
    def gap(self) -> int:
        """The number of verdicts from the last refit to the next."""
        return _gap(self.fitted)

    @property
    def scouting(self) -> bool:
        """Once the finds are trusted, the scout wastes fewer questions than the longest drought."""
        if not self.finds:
            return self.drought >= EARLY_PATIENCE
        if self.finds < TRUSTED:
            return self.drought >= EARLY_PATIENCE + self.finds + int(EARLY_WEARINESS * self.blanks)
        return self.drought >= PATIENCE + WEARINESS * self.blanks

    @property
    def boldness(self) -> float:
        """How many standard deviations of doubt count in a row's favour."""
        least, when_missing, in_slump = BOLDNESS
        slump = max(self.usual_rate - self.hit_rate, 0.0)
        return least + when_missing * (1 - self.hit_rate) + in_slump * slump**3

    def after(self, finds: int, verdicts: int = 1, drawn: bool = False) -> "Pace":
        """After one answer. Only imported labels can hold several finds that stand on their own."""
        told, scouting, blanks = self.told + verdicts, self.scouting, self.blanks
        anomaly, fitted = finds > 0, self.fitted
        while told >= fitted + _gap(fitted):
            fitted += _gap(fitted)
        if drawn:  # a miss says nothing of the model, and a find is one that it had overlooked
            listed = told if anomaly or fitted > self.fitted else self.listed
            moved = self._replace(told=told, fitted=fitted, listed=listed, finds=self.finds + finds)
            return moved._replace(drought=0) if anomaly else moved
        if anomaly and self.finds < TRUSTED:
            blanks = 0
        elif scouting:
            blanks = blanks // 2 if anomaly else blanks + 1
        # A scouted find may be of a family whose other rows are not on the shortlist.
        breakthrough = anomaly and (scouting or self.drought >= PATIENCE)
        return Pace(
            told=told,
            fitted=fitted,
            listed=told if fitted > self.fitted or breakthrough else self.listed,
            finds=self.finds + finds,
            hit_rate=MEMORY * self.hit_rate + (1 - MEMORY) * anomaly,
            usual_rate=LONG_MEMORY * self.usual_rate + (1 - LONG_MEMORY) * anomaly,
            drought=0 if anomaly else self.drought + (not scouting),
            scouted=self.scouted + scouting,
            blanks=blanks,
        )


def _gap(fitted: int) -> int:
    return min(max(FIRST_GAP, int(GROWTH * fitted)), LONGEST_GAP)
