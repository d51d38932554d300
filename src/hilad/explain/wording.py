"""Put a finding into words, in the table's own names and units."""

import math
from typing import Any

import numpy as np

from hilad.explain import charts
from hilad.explain.case import Case
from hilad.explain.contrasts import FEWEST_ROWS
from hilad.explain.explanation import Cause, Counted, Reason
from hilad.explain.findings import Finding
from hilad.explain.glossary import meaning
from hilad.explain.lessons import Lessons
from hilad.explain.peers import Peers
from hilad.table import Kind

_MISFITS = {Kind.NUMBER: "not a number", Kind.TIME: "not a time", Kind.BOOLEAN: "not true or false"}
_TIMES = {"high": "late", "low": "early"}


class Wording:
    def __init__(self, case: Case, lessons: Lessons) -> None:
        self._case, self._census, self._lessons = case, case.census, lessons

    def reason(self, finding: Finding, ordinary: bool = False) -> tuple[Reason, Counted]:
        """An `ordinary` finding does not set the row apart, and says so."""
        scale, own = self._census.scales[finding.place], float(self._case.values[finding.place])
        column, found = scale.column, finding.contrast
        if found.usual:
            found = found._replace(usual=scale.widened(*found.usual, outside=own))
            finding = finding._replace(contrast=found)
        cause: Cause = "gap" if math.isnan(own) else "value"
        if finding.lesson:
            cause, (statement, counted) = "labels", self._taught(finding)
        else:
            cause = "combination" if finding.peers else cause
            statement, counted = self._contrasted(finding, ordinary)
        ends = (finding.lesson.ends if finding.lesson else found.usual) or ()
        value = self._case.cell(column.whole)
        misfit = _MISFITS.get(column.kind) if value is not None and cause == "gap" else None
        plain = "nothing unusual" if ordinary and len(counted) >= FEWEST_ROWS else None
        typical = ": ".join(filter(None, [meaning(column), misfit, plain, statement]))
        shown, drawn = self._shown(finding.place, ends), self._chart(finding)
        reason = Reason(
            column.whole, value, shown, typical, cause, finding.strength, drawn, len(counted)
        )
        return reason, counted

    def why_asked(self) -> str:
        """For a row of which nothing stands out."""
        lessons, enough = self._lessons, len(self._census.rows) >= FEWEST_ROWS
        start = "Nothing stands out." if enough else "Too few rows show what is usual."
        if shared := lessons.find_at_entity():
            return f"{start} It shares its {shared[0]} with row {shared[1]}, an anomaly."
        if (find := lessons.like_find()) is not None:
            return f"{start} It is like row {find}, an anomaly."
        if lessons.anomaly.any():
            return f"{start} It is like no anomaly found so far, so asking about it explores."
        other = "other " * lessons.besides
        return f"{start} No {other}anomaly is known yet, so asking about it explores."

    def _shown(self, place: int, apart_from: tuple[float, ...] = ()) -> str:
        """A part is shown by its whole cell, and beside it if it is a level such as a weekday."""
        scale, cell = self._census.scales[place], self._case.cell
        shown = scale.shown(cell(scale.column.whole), apart_from)
        part = scale.column.whole != scale.column.name and not scale.ordered
        return f"{shown} ({level})" if part and (level := cell(scale.column.name)) else shown

    def _contrasted(self, finding: Finding, ordinary: bool) -> tuple[str, Counted]:
        census, found, peers = self._census, finding.contrast, finding.peers
        scale, positions = census.scales[finding.place], peers.positions if peers else census.rows
        names = [scale.column.name]
        if peers and peers.witness is not None:
            names.append(census.scales[peers.witness].column.name)
        counted = Counted(False, positions[found.counted], found.hits[found.counted], tuple(names))
        nearest = peers is not None and peers.witness is None
        sampled = census.sampled or (nearest and len(census.searched) < len(census.rows))
        rows = f"{'sampled ' * sampled}rows{' with a value' * (len(counted) < len(positions))}"
        tally = f"in {np.count_nonzero(found.hits):,} of {len(counted):,}"
        given = f" {self._given(peers)}" if peers else ""
        if found.form in ("high", "low", "between"):
            assert found.usual
            side = _TIMES.get(found.form) if scale.column.kind is Kind.TIME else found.form
            how = f"but {scale.between(*found.near)}" if found.near else f"this {side}"
            if ordinary:
                return f"{how.removeprefix('but ')} {tally} {rows}", counted
            usual = f"usually {scale.between(*found.usual)}{given}"
            return f"{usual}; {how} {tally} {'such ' * bool(peers)}{rows}", counted
        statement = f"{tally} {rows}{given}"
        if found.form != "level":
            how = "has a value" if found.form == "filled" else self._missing(finding.place)
            return statement if how == "missing" else f"{how} {statement}", counted
        assert found.commonest
        level, count = found.commonest
        if not ordinary:
            statement += f"; the commonest is {scale.level(level) or 'missing'}, in {count:,}"
        return statement, counted

    def _missing(self, place: int) -> str:
        """A cell that does not fit its column counts as a gap."""
        column = self._census.scales[place].column
        tables = self._case.row, self._case.evidence.typical, self._case.evidence.table
        strays = any(len(table.strays(column.whole)[0]) for table in dict.fromkeys(tables))
        return "missing or unreadable" if strays else "missing"

    def _given(self, peers: Peers) -> str:
        if peers.witness is None:
            return "among those otherwise most like it"
        scale, own = self._census.scales[peers.witness], float(self._case.values[peers.witness])
        if peers.ends:
            value = scale.between(*peers.ends)
        elif math.isnan(own):
            value = self._missing(peers.witness)
        elif scale.ordered:
            value = scale.text(own)
        else:
            value = scale.shown(self._case.cell(scale.column.name))
        return f"given that {scale.column.name} is {value}"

    def _taught(self, finding: Finding) -> tuple[str, Counted]:
        assert finding.lesson
        (_, alike, ends), lessons = finding.lesson, self._lessons
        scale, anomaly = self._census.scales[finding.place], lessons.anomaly
        which = f"with {scale.between(*ends)}" if ends else "with the same"
        own, rest = anomaly[alike], anomaly[~alike]
        statement = (
            f"{own.sum():,} of {len(own):,} {'other ' * lessons.besides}labelled rows {which} "
            f"are anomalies, against {rest.sum():,} of the remaining {len(rest):,}"
        )
        return statement, Counted(True, lessons.positions, alike, (scale.column.name,))

    def _chart(self, finding: Finding) -> dict[str, Any]:
        scale, own = self._census.scales[finding.place], float(self._case.values[finding.place])
        gaps = 1 - len(finding.ascending) / len(self._census.rows)
        if not scale.ordered:
            name = None if math.isnan(own) else scale.shown(self._case.cell(scale.column.name))
            return charts.categories(scale, finding.ascending, own, name, gaps)
        expected = finding.contrast.usual if finding.peers and not finding.lesson else None
        return charts.histogram(scale, finding.ascending, own, gaps, expected)
