"""Kill a labelling process at random moments, and count the acknowledged labels that are lost."""

import multiprocessing
import random
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.harness import Bench, planted
from hilad import Session

KILLS = 200
LONGEST_LIFE = 0.03  # seconds after the first label


def _label_on(path: Path, acknowledged: Connection) -> None:
    with Session.open(path) as session:
        for row in range(len(session.labels), session.arrived):
            session.label(row, row % 3 == 0)
            acknowledged.send(row)


def _killed(path: Path, life: float) -> int:
    """How many labels had been acknowledged, in all, when the process died."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_label_on, args=(path, writer))
    process.start()
    writer.close()
    last = reader.recv()
    time.sleep(life)
    process.kill()
    process.join()
    try:
        while True:
            last = reader.recv()
    except EOFError:
        return last + 1


def run(bench: Bench) -> None:
    rng, lost, mid_write = random.Random(0), set(), 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "killed.hilad"
        Session(planted(100_000, 3)[0], path=path).close()
        for _ in range(KILLS):
            acknowledged = _killed(path, rng.uniform(0, LONGEST_LIFE))
            mid_write += Path(f"{path}-journal").exists()
            with Session.open(path) as session:
                kept = {verdict.id: verdict.anomaly for verdict in session.labels}
            lost |= {row for row in range(acknowledged) if kept.get(row) != (row % 3 == 0)}
    bench.show(f"Labels acknowledged over {KILLS} kills", acknowledged, "")
    bench.show("Kills in the middle of a write", mid_write, "")
    bench.show("Acknowledged labels lost", len(lost), "", "0")
