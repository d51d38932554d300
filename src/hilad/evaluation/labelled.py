"""A table with its ground truth."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hilad.compute import Bools, Ints, generator
from hilad.errors import InputError, SettingsError, choose
from hilad.io import Source, read_rows, read_table
from hilad.io.datasets import Dataset
from hilad.io.parquet_dataset import ParquetDataset
from hilad.io.paths import expanded
from hilad.io.registry import partitioned
from hilad.table import ReadOptions, Rows, Table, arrow
from hilad.table.schema import listing, unknown_column
from hilad.verdicts import PLAIN_VALUES, spelling

NO_INCIDENT = ("", "nan", "none", "<na>")  # an empty cell, as files and data frames spell it


@dataclass(frozen=True, eq=False)
class Labelled:
    name: str
    rows: Rows
    truth: Bools = field(repr=False)
    reading: ReadOptions = field(default_factory=ReadOptions, repr=False)
    source_rows: Ints | None = field(default=None, repr=False)  # once down-sampled
    paper_budget: int | None = None
    window: int | None = None  # the paper's
    classes: Ints | None = field(default=None, repr=False)  # in the original data
    scanned: Path | None = None  # Parquet that is read in pieces; `rows` then has one column
    incident: Ints | None = field(default=None, repr=False)  # each row's, by number, or -1

    def __post_init__(self) -> None:
        if len(self.truth) != len(self.rows):
            raise InputError(
                f"got {len(self.truth):,} labels for {len(self.rows):,} rows; give one for each"
            )
        if not self.anomalies:
            raise InputError("the ground truth holds no anomaly, so there is nothing to find")

    @cached_property
    def table(self) -> Table:
        return read_table(self.rows, self.reading)

    @property
    def anomalies(self) -> int:
        return int(np.count_nonzero(self.truth))

    @property
    def incidents(self) -> int | None:
        return None if self.incident is None else len(np.unique(self.incident[self.incident >= 0]))

    def finds(self, asked: Ints) -> Bools:
        """Which queries found an anomaly or, where there are incidents, a new one of those."""
        if self.incident is None:
            return self.truth[asked]
        first = np.zeros(len(asked), bool)
        first[np.unique(self.incident[asked], return_index=True)[1]] = True
        return first & (self.incident[asked] >= 0)

    @property
    def ids(self) -> Ints:
        """Each row's position in the table as it was given."""
        return np.arange(len(self.rows)) if self.source_rows is None else self.source_rows

    def taken(self, positions: Ints) -> Rows:
        """The rows at these ascending positions, with every column."""
        if self.scanned is None:
            return self.rows.take(positions)
        return ParquetDataset.at(self.scanned).take(positions)

    def downsampled(self, share: float, seed: int = 0) -> "Labelled":
        """Every nominal row, and as many anomalies as make up `share` of the result, in order."""
        if not 0 < share < 1:
            raise SettingsError(f"the share to down-sample to lies between 0 and 1, not {share:g}")
        wanted = max(1, round((len(self.rows) - self.anomalies) * share / (1 - share)))
        if wanted >= self.anomalies:
            return self
        keep, rng = ~self.truth, generator(seed, "downsample")
        keep[rng.choice(np.flatnonzero(self.truth), wanted, replace=False)] = True
        return replace(
            self,
            rows=self.taken(np.flatnonzero(keep)),
            scanned=None,
            truth=self.truth[keep],
            source_rows=self.ids[keep],
            classes=None if self.classes is None else self.classes[keep],
            incident=None if self.incident is None else self.incident[keep],
        )

    def supply(self, *, packed: bool) -> "Supply":
        """What gives a task these data: if packed, small enough to travel with each to a worker."""
        if not packed:
            return lambda: self
        cells = self.rows.to_bytes()
        rest = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "rows"}
        return partial(_unpacked, pa.compress(cells, "zstd", asbytes=True), len(cells), rest)

    def scored_by(self, scores: Source, reading: ReadOptions, *truths: str | None) -> "Labelled":
        """The same truth, with other detectors' scores in place of the table."""
        rows = read_rows(scores, reading)
        if len(rows) != len(self.rows):
            raise InputError(
                f"the scores have {len(rows):,} rows but {self.name} has {len(self.rows):,}; "
                "give one row of scores for each, in the same order"
            )
        ignore = tuple(name for name in rows.names if name in (*reading.ignore, *truths))
        types = {name: kind for name, kind in reading.types.items() if name in rows.names}
        reading = replace(reading, ignore=ignore, types=types)
        return replace(self, rows=rows, reading=reading, scanned=None)


Supply = Callable[[], Labelled]


def _unpacked(packed: bytes, size: int, rest: dict[str, Any]) -> Labelled:
    return Labelled(rows=Rows.from_bytes(pa.decompress(packed, size, "zstd")), **rest)


def labelled(
    name: str,
    table: Source,
    truth: Any,
    anomaly: object,
    reading: ReadOptions,
    incident: Any = None,
) -> Labelled:
    """`truth` is one label per row, or the name of their column, which is then not learned from.

    So is `incident`, which names the incident that each anomaly is part of.
    """
    found = partitioned(table)  # any other kind is read whole
    if source := found if isinstance(found, ParquetDataset) else None:
        rows = _column(source, truth if isinstance(truth, str) else None)
    else:
        rows = read_rows(table, reading)
    if not len(rows):
        raise InputError(f"{name} has no rows; give at least one")
    named = [column for column in (truth, incident) if isinstance(column, str)]
    reading = replace(reading, ignore=tuple(dict.fromkeys([*reading.ignore, *named])))
    scanned = expanded(str(table)).absolute() if source else None
    where = f"column {truth!r}" if isinstance(truth, str) else "the truth"
    marks = _is_anomaly(*_coded(rows, truth, "truth", "labels from (--label)"), anomaly, where)
    data = Labelled(name, rows, marks, reading, scanned=scanned)
    if incident is None:
        return data
    rows = _column(source, incident) if source and isinstance(incident, str) else rows
    codes, values = _coded(rows, incident, "incident", "incidents from (--incident)")
    if len(codes) != len(marks):
        raise InputError(f"got {len(codes):,} incidents for {len(marks):,} rows; give one for each")
    known = np.array([value.strip().lower() not in NO_INCIDENT for value in values])[codes] & marks
    if not known.any():
        raise InputError("no anomaly is part of an incident; name the right column with --incident")
    return replace(data, incident=np.where(known, codes, -1).astype(np.int64))


def _coded(
    rows: Rows, given: Any, what: str, purpose: str
) -> tuple[NDArray[np.integer[Any]], list[str]]:
    """A column by name, or one value per row, as codes and their texts."""
    if isinstance(given, str):
        if given not in rows.names:
            raise unknown_column(given, rows.names, f" to take the {purpose}")
        codes, found = arrow.encode(arrow.as_text(rows.cells(rows.names.index(given))))
        return codes, [*found.to_pylist(), ""]  # a gap's code is -1
    values = np.asarray(given)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise InputError(f"the {what} is one label per row, or the name of their column")
    values = values.astype(str) if values.dtype == object else values
    levels, inverse = np.unique(values.ravel(), return_inverse=True)
    return inverse, list(map(str, levels.tolist()))


def _column(dataset: Dataset, name: str | None) -> Rows:
    """One column of every row. With no name, gaps that stand for the rows."""
    if name is None or not dataset.rows:
        return Rows.from_arrow(pa.Table.from_arrays([pa.nulls(dataset.rows)], ["row"]))
    if name not in (names := dataset.take(np.zeros(1, np.int64)).names):
        raise unknown_column(name, names)
    return dataset.column(name)


def read_options(reading: dict[str, Any]) -> ReadOptions:
    for option in reading:
        choose("option", option, ReadOptions.__dataclass_fields__)
    return ReadOptions(**reading)


def _is_anomaly(codes: Any, values: list[str], anomaly: object, where: str) -> Bools:
    present = [values[code] for code in np.unique(codes)]
    if anomaly is None and any(spelling(value) not in PLAIN_VALUES for value in present):
        raise InputError(
            f"{where} holds {listing(present)}; say which marks an anomaly with --anomaly VALUE "
            "(anomaly= in Python)"
        )
    wanted = spelling("anomaly" if anomaly is None else str(anomaly))
    # Among plain values, 1, true and anomaly are one and the same.
    by_meaning = wanted in PLAIN_VALUES and wanted not in map(spelling, present)
    marks = [
        PLAIN_VALUES.get(spelled) == PLAIN_VALUES[wanted] if by_meaning else spelled == wanted
        for spelled in map(spelling, values)
    ]
    truth: Bools = np.array(marks, bool)[codes]
    if len(truth) and not truth.any():
        sought = "anomaly" if anomaly is None else repr(str(anomaly))
        raise InputError(
            f"{where} holds no {sought}, only {listing(present)}; "
            "name the value that marks an anomaly with --anomaly VALUE"
        )
    return truth
