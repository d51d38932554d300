"""For the columns that carry a row's score, find the count that best sets the row apart."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hilad.compute import Floats, top
from hilad.explain.attribution import Share, shares
from hilad.explain.case import Case
from hilad.explain.contrasts import USUAL_SCORE, Contrast, contrast
from hilad.explain.glossary import restates
from hilad.explain.lessons import Lesson, Lessons
from hilad.explain.peers import Peers, PeerSearch
from hilad.explain.scales import in_order

MOST_REASONS, MOST_OF_SUBJECT = 5, 3
MOST_SUBJECTS, MOST_COLUMNS = 5, 4  # that are looked into; of one subject
MOST_SEARCHED = 2  # subjects for which peers are sought
FAR = 2.0  # times the reach of the usual range: worth counting, though it carries little
CARRYING = 0.2  # of the largest drop in the score
# Strengths, in standard deviations.
NOTABLE = 2.0  # what a column needs that carries the score,
SLIGHT = USUAL_SCORE  # or the one that carries most, beside other reasons,
GLARING = 3.3  # and one that does not
BROKEN = 2.5  # or, beside its peers, whose few rows cannot show as much
PLAIN = 3.0  # a value so odd by itself needs no subtler account
DOUBT = 0.4  # is taken off what was found by searching, as some group always differs by chance


class Finding(NamedTuple):
    """About one column. `contrast` is with the `peers`, or else with all the rows counted."""

    place: int
    strength: float
    ascending: Floats  # the column's values in the rows counted
    contrast: Contrast
    peers: Peers | None = None
    lesson: Lesson | None = None  # if so, it is this that is said


class Inquiry:
    def __init__(self, case: Case, lessons: Lessons) -> None:
        self._case, self._census, self._lessons = case, case.census, lessons
        self._shares, self._search = shares(case), PeerSearch(case)

    def findings(self) -> list[Finding]:
        """Those that set the row apart, in the order in which they carry its score."""
        found: dict[str, Finding] = {}
        for finding in self._candidates():
            found.setdefault(self._census.scales[finding.place].column.whole, finding)
            if len(found) == MOST_REASONS:
                break
        return list(found.values()) if any(f.strength >= NOTABLE for f in found.values()) else []

    def leading(self) -> Finding:
        """About the column that carries most, however ordinary its value."""
        places = [place for share in self._shares for place in self._in_turn(share)]
        places += range(len(self._census.scales))
        return self._alone(next((at for at in places if not self._silent(at)), places[0]))

    def _candidates(self) -> Iterator[Finding]:
        least = CARRYING * max((share.drop for share in self._shares), default=0)
        carrying = [s for s in self._shares if s.excess or s.drop > max(least, 0)]
        seen = set()
        for rank, share in enumerate(carrying[:MOST_SUBJECTS]):
            said = 0
            for place in self._in_turn(share):
                seen.add(place)
                if said and restates(self._census.scales[place].column):
                    continue
                finding = self._about(place, search=rank < MOST_SEARCHED)
                if finding and finding.strength >= (NOTABLE if rank or said else SLIGHT):
                    yield finding
                    if (said := said + 1) == MOST_OF_SUBJECT:
                        break
            seen.update(share.columns if said else ())
        for place in self._outlying():
            # Rarity, unlike distance, cannot grow beyond what the number of rows allows.
            needed = GLARING if self._farness[place] > FAR else PLAIN
            if place not in seen and (alone := self._alone(place)).strength >= needed:
                yield alone
        if (misfit := self._search.misfit()) is not None and misfit not in seen:
            finding = self._about(misfit, search=True)
            if finding and finding.peers and not finding.lesson and finding.strength >= BROKEN:
                yield finding

    def _in_turn(self, share: Share) -> list[int]:
        """The column that carries most, then those that are plainest to an analyst, and then the
        measures that are farthest out."""
        first, *others = sorted(
            share.columns, key=lambda at: restates(self._census.scales[at].column)
        )
        gauged = self._census.measures & self._census.ordered
        others.sort(key=lambda place: (gauged[place], -self._farness[place]))
        return [first, *others][:MOST_COLUMNS]

    def _silent(self, place: int) -> bool:
        """A gauge's gap says only that it could not be worked out."""
        gap = math.isnan(self._case.values[place])
        return bool(self._census.mute[place] or (gap and self._census.gauges[place]))

    @cached_property
    def _farness(self) -> Floats:
        """By the small sample: 1 at the end of a column's usual range, and `FAR` if it is rare."""
        census, own, ties = self._census, self._case.values, self._case.ranks[1]
        reach = np.where(own > census.median, census.high, census.low) - census.median
        far = np.fmin(np.fmax(np.abs((own - census.median) / reach), 0), 1e6)
        alike = np.where(np.isnan(own), len(census.searched) - census.filled, ties)
        return np.where(census.ordered & ~np.isnan(own), far, FAR * (alike <= 1))

    def _outlying(self) -> list[int]:
        chosen = top(self._farness, MOST_REASONS, self._farness >= FAR).tolist()
        return [place for place in chosen if not self._silent(place)]

    def _alone(self, place: int) -> Finding:
        table = self._case.evidence.typical
        values, ascending = self._census.counted(table, place), self._census.in_order(table, place)
        own = float(self._case.values[place])
        found = contrast(self._census.scales[place], values, own, ascending)
        return Finding(place, 0.0 if self._silent(place) else found.strength, ascending, found)

    def _about(self, place: int, search: bool) -> Finding | None:
        census, own = self._census, float(self._case.values[place])
        if math.isnan(own) and census.gauges[place]:
            return None
        best = self._alone(place)
        if best.strength >= PLAIN:
            return best
        scale = census.scales[place]
        needed = best.strength + DOUBT if best.strength >= NOTABLE else NOTABLE
        for peers in self._search.groups(place) if search and not census.measures[place] else ():
            values = scale.read(self._case.evidence.typical, peers.positions)
            found = contrast(scale, values, own, in_order(values))
            if (strength := found.strength - DOUBT) >= needed:
                best = best._replace(strength=strength, contrast=found, peers=peers)
                break
        if best.strength < NOTABLE + DOUBT and (lesson := self._lessons.about(place)):
            strength = min(lesson.strength - DOUBT, GLARING)
            if strength >= max(best.strength, NOTABLE):
                return best._replace(strength=strength, lesson=lesson)
        return best
