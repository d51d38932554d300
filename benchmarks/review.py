"""A verdict through HTTP on a large table: saved to a file, with the next row explained."""

import json
import multiprocessing
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

import hilad
from benchmarks.harness import Bench
from hilad.compute import Bools
from hilad.web import ReviewServer

LABELS = 1000
VERDICTS = 200


def _serve(path: Path, pipe: Connection) -> None:
    with hilad.Session.open(path) as session:
        server = ReviewServer(session, name=path.name)
        pipe.send((server.origin, server.token))
        server.run()


class Client:
    def __init__(self, origin: str, token: str) -> None:
        self._connection = HTTPConnection(urlsplit(origin).netloc)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def call(self, path: str, body: object = None) -> Any:
        method, sent = ("POST", json.dumps(body).encode()) if body else ("GET", None)
        self._connection.request(method, f"/api/{path}", sent, self._headers)
        response = self._connection.getresponse()
        reply = json.load(response)
        if response.status != 200:
            raise RuntimeError(reply)
        return reply


def verdict_seconds(client: Client, truth: Bools) -> list[float]:
    card, seconds = client.call("review")["card"], []
    for _ in range(VERDICTS):
        verdict = "anomaly" if truth[card["id"]] else "nominal"
        answer = {"id": card["id"], "verdict": verdict, "copies_up_to": card["copies"]["last"]}
        start = time.perf_counter()
        card = client.call("verdicts", answer)["card"]
        seconds.append(time.perf_counter() - start)
    return seconds


def _keep_asking_for_rules(client: Client, done: threading.Event) -> None:
    while not done.wait(0.001):
        client.call("rules")


@contextmanager
def served(path: Path) -> Iterator[tuple[str, str]]:
    """The address and token of a review in another process."""
    spawning = multiprocessing.get_context("spawn")
    ours, theirs = spawning.Pipe()
    server = spawning.Process(target=_serve, args=(path, theirs))
    server.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        server.terminate()
        server.join()


def run(bench: Bench) -> None:
    x, truth = bench.million
    peer = bench.peer_pass(x)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "million.hilad")
        with hilad.Session(x, path=path) as session:
            for _ in range(LABELS):
                [row] = session.next()
                session.label(row, truth[row])

        with served(path) as address:
            alone = verdict_seconds(Client(*address), truth)
            Client(*address).call("rules")  # compiles their kernels
            done = threading.Event()
            rules = threading.Thread(target=_keep_asking_for_rules, args=(Client(*address), done))
            rules.start()
            try:
                beside_rules = verdict_seconds(Client(*address), truth)
            finally:
                done.set()
                rules.join()

    what = f"HTTP verdict, {len(x):,} x {x.shape[1]}"
    bench.show(f"{what}, median", float(np.median(alone)))
    bench.compare(f"{what}, p95", float(np.percentile(alone, 95)), peer, 10)
    bench.compare(
        "  while rules are searched, p95", float(np.percentile(beside_rules, 95)), peer, 10
    )
