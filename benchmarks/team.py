"""Many reviewers on one file: what is lost under failures, how long a verdict takes, and how
many anomalies it costs to answer side by side."""

import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.discovery import load
from benchmarks.harness import Bench, planted
from hilad import Session
from hilad.compute import Bools
from hilad.evaluation.facts import paper_sets
from hilad.evaluation.labelled import Labelled
from hilad.evaluation.protocol import BUDGET
from hilad.evaluation.run import area_of, found_curve

ROWS, COLUMNS, VERDICTS = 50_000, 10, 2000
PACE = 1.0  # mean seconds from a card to its verdict, which is quicker than anyone reads one
POLL = 1.5  # seconds between a page's requests for changes
DROPPED = 0.05
SEEDS = 5


class Server:
    """`hilad review` in a process of its own. `port` is None while it is down."""

    def __init__(self, path: Path) -> None:
        self._command = [sys.executable, "-m", "hilad", "review", str(path), "--no-browser"]
        self.port: int | None = None

    def start(self) -> None:
        self._process = subprocess.Popen(self._command, stdout=subprocess.PIPE, text=True)
        assert self._process.stdout
        found = (re.search(r"http://127\.0\.0\.1:(\d+)", line) for line in self._process.stdout)
        self.port = int(next(filter(None, found))[1])

    def kill(self) -> None:
        self.port = None
        self._process.kill()
        self._process.communicate()


class Given(NamedTuple):
    row: int
    who: str
    anomaly: bool
    note: str


@dataclass
class Reviewer:
    """It does what the page does: one seat, and one key for all tries of a request."""

    who: str
    token: str
    servers: list[Server]  # its own first
    rng: np.random.Generator
    dropped: float
    given: list[Given] = field(default_factory=list)
    shown: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    retries: int = 0

    def review(
        self, truth: Bools, verdicts: int, pace: float, answered: threading.Semaphore
    ) -> None:
        card = self._call("review")["card"]
        for number in range(verdicts):
            self.shown.append(row := card["id"])
            time.sleep(thinking := pace * self.rng.uniform(0.25, 0.75))
            if self.rng.random() < pace / POLL:
                self._call(f"changes?since={card['seen']}&row={row}")
            time.sleep(thinking)
            given = Given(row, self.who, bool(truth[row]), f"{self.who} {number}")
            verdict = "anomaly" if given.anomaly else "nominal"
            body = {"id": row, "verdict": verdict, "note": given.note, "seen": card["seen"]}
            start = time.perf_counter()
            card = self._call("verdicts", body, given.note)["card"]
            self.seconds.append(time.perf_counter() - start)
            self.given.append(given)
            answered.release()
        self.shown.append(card["id"])

    def _call(self, path: str, body: object = None, key: str = "") -> Any:
        """A try that fails goes at once to the next server, while the first may still be at it."""
        headers = {"Authorization": f"Bearer {self.token}", "Hilad-Seat": "page"}
        request = ("POST", json.dumps(body)) if body else ("GET", None)
        servers = cycle(self.servers)
        while True:
            if (port := next(servers).port) is None:
                continue
            try:
                with closing(HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
                    sent = headers | {"Idempotency-Key": key}
                    connection.request(request[0], f"/api/{path}", request[1], sent)
                    if body and self.rng.random() < self.dropped:
                        time.sleep(self.rng.uniform(0, 0.01))
                        raise ConnectionResetError
                    response = connection.getresponse()
                    reply = json.load(response)
            except (OSError, HTTPException):
                self.retries += 1
                continue
            if response.status != 200:
                raise RuntimeError(reply)
            return reply


class Outcome(NamedTuple):
    faults: dict[str, int]
    verdicts: int
    retries: int
    p95: float


def trial(
    folder: Path, reviewers: int, verdicts: int, *, rows: int = ROWS, pace: float = PACE
) -> Outcome:
    """A team has two servers, loses some replies, and has one server killed and started again.
    A lone reviewer has one server and no mishap."""
    (x, truth), team = planted(rows, COLUMNS), reviewers > 1
    with Session(x, path=(path := folder / f"{reviewers} at {pace}.hilad")) as session:
        names = [f"reviewer {number}" for number in range(reviewers)]
        tokens = list(map(session.team.invitations.issue, names))
    servers, answered = [Server(path) for _ in range(1 + team)], threading.Semaphore(0)
    people = [
        Reviewer(who, token, servers[:: (-1) ** n], np.random.default_rng(n), DROPPED * team)
        for n, (who, token) in enumerate(zip(names, tokens, strict=True))
    ]
    with ExitStack() as stack:
        for server in servers:
            server.start()
            stack.callback(server.kill)
        with ThreadPoolExecutor(reviewers) as pool:
            each = verdicts // reviewers
            jobs = [pool.submit(person.review, truth, each, pace, answered) for person in people]
            if team and all(answered.acquire(timeout=300) for _ in range(verdicts // 3)):
                servers[0].kill()
                servers[0].start()
            for job in jobs:
                job.result()
    seconds = [second for person in people for second in person.seconds]
    retries = sum(person.retries for person in people)
    return Outcome(_faults(path, people), len(seconds), retries, float(np.percentile(seconds, 95)))


def _faults(path: Path, people: list[Reviewer]) -> dict[str, int]:
    """What the reviewers were told, against what the file holds."""
    with Session.open(path) as session:
        history = (verdict for last in session.labels for verdict in session.history(last.id))
        kept = [Given(v.id, v.who, v.anomaly, v.note or "") for v in history]
    given = {each.note: each for person in people for each in person.given}
    notes = Counter(each.note for each in kept)
    shown = [row for person in people for row in person.shown]
    return {
        "lost": len(given.keys() - notes.keys()),
        "doubled": notes.total() - len(notes),
        "misattributed": sum(each != given.get(each.note) for each in kept),
        "rows shown twice": len(shown) - len(set(shown)),
    }


def area(data: Labelled, reviewers: int, seed: int) -> float:
    """They answer in turn, so each row was dealt before the others' open rows were answered."""
    session = Session(data.rows, seed=seed, **vars(data.reading))
    seats = [session.team.seat(f"reviewer {number}") for number in range(reviewers)]
    cards, asked = [seat.next() for seat in seats], []
    for turn in range(BUDGET):
        seat, ids = seats[turn % reviewers], cards[turn % reviewers]
        session.label(ids, data.truth[ids].tolist(), who=seat.who)
        asked += ids
        cards[turn % reviewers] = seat.next()
    return area_of(found_curve(data.truth[asked], BUDGET), data.anomalies)


def side_by_side(bench: Bench, folder: Path) -> None:
    means = []
    for name in paper_sets():
        data = load(folder, name)
        means.append([np.mean([area(data, n, seed) for seed in range(SEEDS)]) for n in (1, 4)])
        bench.show(f"{name}: area of four (one has {means[-1][0]:.1f})", means[-1][1], "%")
    one, four = np.mean(means, axis=0)
    bench.show(f"mean area lost by four ({four:.1f}) against one ({one:.1f})", one - four, "", "3")


def under_load(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        alone = trial(Path(folder), 1, VERDICTS, pace=0)
        bench.show("one reviewer: p95 of a verdict", alone.p95)
        for pace, how in ((PACE, f"a verdict each in {PACE:g} s"), (0, "with no pause")):
            team = trial(Path(folder), 8, VERDICTS, pace=pace)
            print(f"eight reviewers, {how}: {team.verdicts:,} verdicts, {team.retries} retries")
            for fault, number in team.faults.items():
                bench.show(f"  {fault}", number, "", "0")
            ratio, target = team.p95 / alone.p95, "3x" if pace else ""
            bench.show(f"  p95 of a verdict ({team.p95:.3g} s), against one's", ratio, "x", target)


def run(bench: Bench) -> None:
    under_load(bench)
    if bench.data_dir is None:
        print("side by side: skipped; give --data-dir")
    else:
        side_by_side(bench, bench.data_dir / "paper")
