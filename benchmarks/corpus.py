"""Every public table with its truth, for the benchmarks that go over all of them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pyarrow import parquet

from benchmarks.discovery import CHECK, EXTRA, WIDE, load
from hilad import Session
from hilad.compute import Bools, Ints
from hilad.evaluation.facts import paper_sets
from hilad.evaluation.labelled import Labelled, labelled
from hilad.table import ReadOptions

EVENTS = ("cards", "sms", "bgl", "aws", "traffic")


def event_table(folder: Path, name: str) -> Labelled:
    path = folder / "events" / f"{name}.parquet"
    truths = {"incident"} & set(parquet.read_schema(path).names)
    return labelled(name, path, "label", "anomaly", ReadOptions(ignore=tuple(truths)))


def every_table(folder: Path) -> Iterator[Labelled]:
    groups = {"paper": paper_sets(), "extra": (*EXTRA, "kddcup_raw"), "wide": WIDE, "check": CHECK}
    yield from (load(folder / group, name) for group, names in groups.items() for name in names)
    yield from (event_table(folder, name) for name in EVENTS)


def halves(data: Labelled, seed: int) -> tuple[Ints, Ints]:
    """Events are cut in time, and other rows at random."""
    rows = np.arange(len(data.truth))
    luck = np.random.default_rng(seed).random(len(rows))
    first = rows < len(rows) / 2 if data.name in EVENTS else luck < 0.5
    return rows[first], rows[~first]


def answer(session: Session, truth: Bools, count: int) -> list[int]:
    """Answer so many rows of the queue from the truth. Returns their ids."""
    asked = []
    for _ in range(count):
        asked += (ids := session.next())
        session.label(ids, truth[ids].tolist())
    return asked


def answer_until_a_find(session: Session, truth: Bools, most: int) -> list[int]:
    asked = []
    while len(asked) < most and not truth[asked].any():
        asked += answer(session, truth, 1)
    return asked


def generated(seed: int) -> Labelled:
    """Clusters with up to four families of anomaly, which are distinct enough to run out."""
    rng = np.random.default_rng(seed)
    rows, columns = int(10 ** rng.uniform(3.3, 4.5)), int(rng.integers(3, 20))
    x = rng.standard_normal((rows, columns))
    x += rng.normal(0, 2, (4, columns))[rng.integers(rng.integers(1, 5), size=rows)]
    truth = rng.random(rows) < rng.choice([0, 0.002])  # some that nothing shows
    for _ in range(rng.integers(1, 5)):
        family = rng.choice(rows, int(10 ** rng.uniform(1.2, 2.2)), replace=False)
        moved = rng.choice(columns, rng.integers(1, 4), replace=False)
        x[family[:, None], moved] += rng.uniform(3.5, 8) * rng.choice([-1, 1], len(moved))
        truth[family] = True
    return labelled(f"generated {seed}", x, truth, None, ReadOptions())


def thinned(data: Labelled, anomalies: int, nominals: int) -> Labelled:
    rng = np.random.default_rng(anomalies)
    odd, plain = (rng.permutation(np.flatnonzero(kind)) for kind in (data.truth, ~data.truth))
    rows = np.sort(np.append(odd[:anomalies], plain[:nominals]))
    return Labelled(data.name, data.rows.take(rows), data.truth[rows], data.reading)
