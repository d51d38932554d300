"""Renew the list of kernels that a new install compiles ahead: python -m benchmarks.list_kernels

It notes the kernels that reviews of a few kinds of table call, and with what types.
"""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks import payments, text_tables
from benchmarks.harness import planted_table
from hilad import Session, write_report
from hilad.compute import Bools, _Kernel
from hilad.evaluation.demo import demo_table
from hilad.review.counted import counted_rows
from hilad.review.desk import Desk
from hilad.review.listing import NEXT_ROWS, next_rows
from hilad.review.steps import Answer
from hilad.table import write_table
from hilad.warm_up import LISTED
from hilad.warm_up.signatures import Entry

VERDICTS = 40


def _text() -> tuple[pa.Table, Bools]:
    columns, truth = text_tables.orders(np.random.default_rng(0))
    return pa.table(columns), truth


TABLES = {
    "demo": lambda: demo_table()[:2],
    "numbers": lambda: planted_table(20_000, 20),
    "payments": lambda: payments.TABLES["all three"](0),
    "text": _text,
}


@contextmanager
def noting() -> Iterator[dict[str, None]]:
    """The lines for the kernels that are called meanwhile, in order of first call."""
    lines, call = {}, _Kernel.__call__

    def noted(kernel: _Kernel, *values: object) -> object:
        lines[Entry.of_call(kernel, values).line] = None
        return call(kernel, *values)

    with patch.object(_Kernel, "__call__", noted):
        yield lines


def review(data: Path, truth: Bools) -> tuple[list[str], list[str]]:
    """The lines up to the first card, and those that are new after it."""
    path = data.with_suffix(".hilad")
    with noting() as lines:
        with Session(data, path=path) as session:
            desk = Desk(session, name=data.name)
            card, _ = desk.card(), desk.progress()
            early = len(lines)
            for _ in range(VERDICTS):
                desk.answer(Answer(card.id, "anomaly" if truth[card.id] else "nominal"))
                card, _ = desk.card(), desk.progress()
            _look_around(desk)
        with Session.open(path) as session:  # as each command does
            session.label(card.id, bool(truth[card.id]))
            _look_around(Desk(session, name=data.name))
            write_report(session, io.BytesIO())
    return list(lines)[:early], list(lines)[early:]


def _look_around(desk: Desk) -> None:
    session, card = desk.session, desk.card()
    desk.rulebook.rules()
    next_rows(session, desk.queue(NEXT_ROWS, purpose="list"))
    session.score(session.derived_rows([card.id]))
    for index in range(len(session.explain(card.id).counted)):
        counted_rows(session, card.id, index)
    session.undo()
    desk.card(), desk.progress()


def needed(folder: Path) -> list[str]:
    """In the order to compile them in.

    First what every first card needs, backwards, as the review itself starts from the front. Then
    what any review needs later, the soonest first.
    """
    reviews = []
    for name, make in TABLES.items():
        table, truth = make()
        write_table(table, data := folder / f"{name}.csv")
        reviews.append(review(data, truth))
    firsts, laters = zip(*reviews, strict=True)
    shared = [line for line in firsts[0] if all(line in first for first in firsts)]
    later = sorted((place, line) for lines in laters for place, line in enumerate(lines))
    return list(dict.fromkeys([*reversed(shared), *(line for _, line in later)]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        LISTED.write_text("".join(f"{line}\n" for line in needed(Path(place))))
