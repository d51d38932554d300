"""A new install's first review: the time to the first card, and the waits for kernels after it.

Each review runs in other processes, with an empty kernel cache. To time another version, give the
folder that holds its package as HILAD_BASELINE.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench
from benchmarks.list_kernels import TABLES, VERDICTS
from benchmarks.review import Client
from hilad.compute import Bools
from hilad.table import write_table

GLANCE_SECONDS = 1.0  # at each card
PACED = 12  # verdicts, after which the rules are asked for, and the rest come with no pause

# Runs before the program, and logs when each compilation starts and how long it takes.
_LOGGED = """
import sys, time
from numba.core import event

class Log(event.Listener):
    starts = []
    def on_start(self, _):
        self.starts.append(time.time())
    def on_end(self, _):
        start = self.starts.pop()
        if not self.starts:
            with open("compiled.log", "a") as log:
                print(start, time.time() - start, file=log)

event.register("numba:compile", Log())
"""
_COMMAND = "from hilad.cli import main; main()"
_SCRIPT = """
import hilad
session = hilad.Session("table.csv")
while True:
    [row] = session.next()
    session.explain(row), session.forecast()
    print(row, flush=True)
    for verdict in input().split():
        session.rules() if verdict == "rules" else session.label(row, verdict)
"""

Launch = Callable[..., subprocess.Popen[str]]
# Yields the row of each card. It is sent the verdict, and whether to look at the rules as well.
Face = Generator[int, tuple[str, bool], None]


def _page(launch: Launch) -> Face:
    with launch(_COMMAND, "review", "table.csv", "--no-browser") as server:
        try:
            client = Client(*_await(server, r"(http://\S+)/\?token=(\S+)").groups())
            card = client.call("review")["card"]
            while True:
                verdict, rules = yield card["id"]
                if rules:
                    client.call("rules")
                card = client.call("verdicts", {"id": card["id"], "verdict": verdict})["card"]
        finally:
            server.terminate()


def _conversation(process: subprocess.Popen[str], card: str) -> Face:
    with process:
        try:
            while True:
                verdict, rules = yield int(_await(process, card)[1])
                end = "\n" if "--terminal" in process.args else " "
                print(*["rules"] * rules, verdict, sep=end, file=process.stdin, flush=True)
        finally:
            process.terminate()


def _terminal(launch: Launch) -> Face:
    return _conversation(launch(_COMMAND, "review", "table.csv", "--terminal"), r"^Row (\d+) .*─")


def _python(launch: Launch) -> Face:
    return _conversation(launch(_SCRIPT), r"^(\d+)$")


def _commands(launch: Launch) -> Face:
    def hilad(*words: object) -> str:
        said, _ = (process := launch(_COMMAND, *words)).communicate()
        if process.returncode:
            raise RuntimeError(f"hilad {words} failed")
        return said

    hilad("start", "table.csv")
    while True:
        [card] = json.loads(hilad("next", "table.hilad", "--json"))
        verdict, rules = yield card["id"]
        hilad("label", "table.hilad", card["id"], verdict)
        if rules:
            hilad("rules", "table.hilad")


def _await(process: subprocess.Popen[str], pattern: str) -> re.Match[str]:
    for line in process.stdout:
        if found := re.search(pattern, line):
            return found
    raise RuntimeError(f"hilad ended before it said {pattern}")


def first_review(
    face: Callable[[Launch], Face], folder: Path, truth: Bools, verdicts: int = VERDICTS
) -> tuple[float, list[float], float]:
    """Seconds: to the first card, of compiling in each later step with any, and of the slowest."""
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONUNBUFFERED": "1"}
    if baseline := env.get("HILAD_BASELINE"):
        env["PYTHONPATH"] = str(Path(baseline).resolve())

    def launch(program: str, *words: object) -> subprocess.Popen[str]:
        line = [sys.executable, "-c", _LOGGED + program, *map(str, words)]
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        return subprocess.Popen(
            line, cwd=folder, env=env, stderr=subprocess.DEVNULL, encoding="utf-8", **pipes
        )

    start, steps = time.time(), []
    with closing(face(launch)) as cards:
        row = next(cards)
        first_card = time.time() - start
        for given in range(1, verdicts + 1):
            time.sleep(GLANCE_SECONDS * (given <= PACED))
            start = time.time()
            row = cards.send(("anomaly" if truth[row] else "nominal", given in (PACED, verdicts)))
            steps.append((start, time.time()))
    log = [[*map(float, line.split())] for line in (folder / "compiled.log").open()]
    waits = [sum(took for at, took in log if start <= at < stop) for start, stop in steps]
    return first_card, list(filter(None, waits)), max(stop - start for start, stop in steps)


def run(bench: Bench) -> None:
    others = [("demo", face) for face in (_terminal, _commands, _python)]
    for name, face in [*((name, _page) for name in TABLES), *others]:
        table, truth = TABLES[name]()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as place:
            write_table(table, Path(place, "table.csv"))
            first_card, waits, slowest = first_review(face, Path(place), truth)
        what = f"{name}, {face.__name__.lstrip('_')}"
        bench.show(f"{what}: first card", first_card)
        bench.show(f"{what}: {len(waits)} later waits for kernels, in all", sum(waits), target="0")
        bench.show(f"{what}: slowest later step", slowest)
