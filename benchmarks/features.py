"""What each feature of a review costs, through Python and HTTP, on six kinds of table, early and
late in a review. Each is timed straight after a verdict, so that no cache answers for it."""

import io
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
import pyarrow as pa

from benchmarks import series, text_tables
from benchmarks.harness import Bench, planted
from benchmarks.payments import Payments
from benchmarks.review import Client
from hilad import Session, write_report
from hilad.compute import Bools
from hilad.web import ReviewServer

ANSWERS = 300, 3000
REPEATS = 3

Jobs = dict[str, Callable[[], object]]


class Case(NamedTuple):
    table: Any
    truth: Bools
    column: str  # of numbers, to slice by
    spare: str  # one to retype


def _planted(rows: int, columns: int) -> Case:
    return Case(*planted(rows, columns, seed=7), "x1", "x2")


def _text() -> Case:
    parts = [text_tables.orders(np.random.default_rng(seed)) for seed in (7, 8)]
    table = pa.concat_tables(pa.table(columns) for columns, _ in parts)
    return Case(table, np.concatenate([truth for _, truth in parts]), "x1", "x2")


def _payments() -> Case:
    made = Payments(1000, 100_000, 7, noise=1)
    made.large_for_the_card(100)
    made.takeovers(20)
    return Case(*made.table(), "amount", "x0")


def _series() -> Case:
    frame = series.generated("mixed", 7)
    truth = frame.pop("label").to_numpy()
    frame = frame.drop(columns="incident").assign(spare=np.arange(len(frame)) % 7 + 0.5)
    return Case(frame, truth, "reading 1", "spare")


CASES: dict[str, Callable[[], Case]] = {
    "small": partial(_planted, 5000, 18),
    "large": partial(_planted, 300_000, 20),
    "wide": partial(_planted, 5000, 1000),
    "text": _text,
    "payments": _payments,
    "series": _series,
}


def answer_up_to(session: Session, truth: Bools, answers: int) -> None:
    """Each is a step of its own. A colleague disputes some, and one in ten is an audit's."""
    due = answers - len(session.answers)
    for asking in [partial(session.next, 90)] * (due // 100) + [partial(session.audit, due // 10)]:
        for row in (ids := asking()):
            session.label(row, truth[row], who="first")
        session.label(ids[0], not truth[ids[0]], who="second")


class Reviewer:
    def __init__(self, session: Session, case: Case) -> None:
        self.session, self.case = session, case
        self._cuts = iter(np.unique(session.table.numbers(case.column))[::-10].tolist())
        self._last = next(self._cuts)
        self.slice = f'"{case.column}" < {np.median(session.table.numbers(case.column))}'
        self.step()

    def step(self) -> None:
        [row] = self.session.next()
        self.session.label(row, self.case.truth[row])
        [self.row] = self.session.next()

    def few(self) -> str:
        """A condition that about ten rows meet, and others each time."""
        self._last, high = next(self._cuts), self._last
        return f'"{self.case.column}" > {self._last} AND "{self.case.column}" <= {high}'

    def value(self) -> object:
        return self.session.row(self.row)[self.case.column]

    def retype(self) -> None:
        spare = self.case.spare
        self.session.revise(**{"use" if self.session.schema[spare].ignored else "ignore": spare})
        self.session.next()

    def reopen(self) -> None:
        with Session.open(self.session.path) as again:
            again.next()

    def in_python(self) -> Jobs:
        session, seat = self.session, self.session.team.seat("third")
        return {
            "label and next": self.step,
            "next(where=)": lambda: session.next(where=self.slice),
            "next(20)": lambda: session.next(20),
            "label_where": lambda: (session.label_where(self.few(), False), session.next()),
            "probabilities": session.probabilities,
            "forecast": session.forecast,
            "remaining": lambda: session.remaining().needed(share=0.9),
            "explain": lambda: session.explain(self.row),
            "episode": lambda: session.episode(self.row),
            "find": lambda: session.find(self.value(), self.case.column),
            "a seat's claim": lambda: (seat.next(), seat.leave()),
            "disagreements": session.team.disagreements,
            "reviewers": session.team.reviewers,
            "audit": lambda: session.skip(session.audit(2)),
            "results": partial(session.results, by_id=True),
            "report": lambda: write_report(session, io.BytesIO()),
            "reopen": self.reopen,
            "revise": self.retype,
        }

    def over_http(self, client: Client) -> Jobs:
        def get(path: str, **query: object) -> Any:
            return client.call(f"{path}?{urlencode(query)}")

        def marked(row: int) -> dict[str, object]:
            return {"id": row, "verdict": "anomaly" if self.case.truth[row] else "nominal"}

        def cover() -> None:
            total = get("matching", where=(where := self.few()))["total"]
            if total:
                client.call("cover", {"where": where, "verdict": "nominal", "expected": total})

        def marks() -> None:
            client.call("marks", {"marks": list(map(marked, self.session.next(20)))})

        return {
            "verdict": lambda: client.call("verdicts", marked(self.row)),
            "verdict and undo": lambda: [
                client.call(*request)
                for request in (("verdicts", marked(self.row)), ("undo", {"action": None}))
            ],
            "changes": lambda: get("changes", row=self.row),
            "a reason's rows": lambda: get(f"reasons/{self.row}/0"),
            "list of the next": lambda: get("next"),
            "list of a slice": lambda: get("rows", where=self.slice, sort=self.case.column),
            "20 marks": marks,
            "verdict on a slice": cover,
            "find": lambda: get("find", value=self.row),
            "history": lambda: get("history", grouped=True),
            "disagreements": lambda: get("disagreements"),
            "columns": lambda: get("columns"),
        }


def jobs_of(reviewer: Reviewer) -> Iterator[tuple[str, Callable[[], object]]]:
    with ReviewServer(reviewer.session, name="features").in_background() as server:
        for name, job in reviewer.over_http(Client(server.origin, server.token)).items():
            yield f"HTTP {name}", job
    yield from reviewer.in_python().items()


def seconds_of(reviewer: Reviewer, job: Callable[[], object]) -> float:
    seconds = []
    for _ in range(REPEATS):
        reviewer.step()
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def run(bench: Bench) -> None:
    for name, make in CASES.items():
        case = make()
        with (
            tempfile.TemporaryDirectory() as folder,
            Session(case.table, path=Path(folder, "features.hilad")) as session,
        ):
            reviewer = Reviewer(session, case)
            for answers in ANSWERS:
                answer_up_to(session, case.truth, answers)
                for what, job in jobs_of(reviewer):
                    seconds = seconds_of(reviewer, job)
                    bench.show(f"{name}, {answers:,} answers: {what}", seconds * 1e3, "ms")
