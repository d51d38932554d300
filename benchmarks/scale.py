"""Tables larger than memory. It needs 7 GB in the temporary folder."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, planted, review
from hilad import Session
from hilad.compute import Bools, Floats
from hilad.evaluation.run import area_of, found_curve

LABELS = 300
PART_ROWS = 1_000_000
CAP_BYTES = 2 * 10**9
SEEDS = 3


def write(path: Path, x: Floats) -> Path:
    # Not at the top: under an address-space cap, hilad must be imported before Arrow.
    import pyarrow as pa
    from pyarrow import parquet

    table = pa.table({f"c{number}": column for number, column in enumerate(x.T)})
    parquet.write_table(table, path, use_dictionary=False)
    return path


def write_parts(folder: Path, rows: int) -> Path:
    """Files of planted rows, with their truth beside the folder."""
    folder.mkdir()
    truths = []
    for part in range(-(-rows // PART_ROWS)):
        x, truth = planted(min(rows, PART_ROWS), 20, seed=part)
        write(folder / f"part-{part}.parquet", x)
        truths.append(truth)
    np.save(folder.with_suffix(".npy"), np.concatenate(truths))
    return folder


def area(session: Session, truth: Bools) -> float:
    review(session, truth, LABELS)
    found = found_curve(np.array([verdict.anomaly for verdict in session.labels]), LABELS)
    return area_of(found, int(truth.sum()))


def discovery(bench: Bench, folder: Path) -> None:
    x, truth = bench.million
    # With so few anomalies, the first pass's candidates cannot fill the budget.
    rare = ~truth | (np.random.default_rng(0).random(len(truth)) < 0.1)
    tables = {
        "1,000,000 x 20": (x, truth),
        "the same, a tenth of the anomalies": (x[rare], truth[rare]),
    }
    for name, (x, truth) in tables.items():
        path = write(folder / "million.parquet", x)
        whole, scanned = (
            np.mean([area(Session(path, scan=scan, seed=seed), truth) for seed in range(SEEDS)])
            for scan in (False, True)
        )
        bench.show(f"area in memory, {name}", whole, "%")
        bench.show(f"area of the scan, {name}", scanned, "%", f"at least {whole - 3:.1f}")


def growth(bench: Bench, folder: Path) -> None:
    before = None
    Session(bench.million[0][:1000]).next()  # load the kernels
    for rows in (100_000, 1_000_000, 10_000_000):
        parts = write_parts(folder / str(rows), rows)
        truth, start, cpu = (
            np.load(parts.with_suffix(".npy")),
            time.perf_counter(),
            time.process_time(),
        )
        review(Session(parts), truth, LABELS)
        each = 1e6 * (time.perf_counter() - start) / rows
        target = f"under {1.3 * before:.3g}" if before else ""
        bench.show(f"scan and {LABELS} labels, {rows:,} x 20, per row", each, "us", target)
        bench.show("  the same in CPU time", 1e6 * (time.process_time() - cpu) / rows, "us")
        before = each


def capped(bench: Bench, folder: Path) -> None:
    parts = write_parts(folder / "large", 20_000_000)
    done = subprocess.run(
        [sys.executable, "-m", __name__, parts],
        check=True,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES)),
    )
    print("20,000,000 x 20, with the address space capped at 2 GB:")
    for what, (value, unit) in json.loads(done.stdout).items():
        bench.show(f"  {what}", value, unit)
    score = ["-m", "hilad", "score", parts.with_suffix(".hilad"), "-o", folder / "scored.parquet"]
    start = time.perf_counter()
    bench.show(
        "  hilad score to Parquet, peak", bench.peak_megabytes([sys.executable, *score]), "MB"
    )
    bench.show("  hilad score to Parquet", time.perf_counter() - start)


def review_parts(parts: Path) -> dict[str, tuple[float, str]]:
    path, marks = parts.with_suffix(".hilad"), [time.perf_counter()]

    def lap() -> tuple[float, str]:
        marks.append(time.perf_counter())
        return marks[-1] - marks[-2], "s"

    session = Session(parts, path=path)
    figures = {"sample and first pass": lap()}
    figures["area"] = area(session, np.load(parts.with_suffix(".npy"))), "%"
    figures[f"{LABELS} labels"] = lap()
    session.rescan()
    figures["one more pass, with those labels"] = lap()
    Session.open(path).next()
    figures["reopen and ask"] = lap()
    figures["session file"] = path.stat().st_size / 1e6, "MB"
    status = Path("/proc/self/status").read_text()  # getrusage would count the parent's peak
    figures["peak resident memory"] = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6, "MB"
    return figures


def run(bench: Bench) -> None:
    for part in (discovery, growth, capped):
        with tempfile.TemporaryDirectory() as folder:
            part(bench, Path(folder))


if __name__ == "__main__":
    print(json.dumps(review_parts(Path(sys.argv[1]))))
