"""The quality of rules, and the speed of rules, explanations and conditions."""

import time
from collections import defaultdict
from collections.abc import Callable
from itertools import product

import numpy as np

from benchmarks.harness import Bench, planted, review
from hilad import Session
from hilad.compute import Bools, Floats
from hilad.evaluation.datasets import load_paper_set
from hilad.evaluation.facts import paper_sets
from hilad.expr import parse
from hilad.rules import KINDS, Rule
from hilad.table import Table, read_table

METHODS = ("bayes", "hilad")
SEEDS = range(5)
LABELS = 300
SMALLER = [name for name in paper_sets() if name not in ("covtype", "kddcup")]

Sets = dict[str, tuple[Table, Bools]]


def reviewed(table: Table | Floats, truth: Bools, method: str, seed: int, labels: int) -> Session:
    session = Session(table, method=method, seed=seed)
    review(session, truth, labels)
    return session


def judged(rules: list[Rule], table: Table, truth: Bools) -> tuple[float, int]:
    matched = np.any([np.zeros_like(truth), *(rule.matches(table) for rule in rules)], axis=0)
    f1 = 2 * np.sum(matched & truth) / (matched.sum() + truth.sum())
    return f1, sum(len(rule.conditions) for rule in rules)


def rule_quality(title: str, sets: Sets, method: str) -> None:
    """On the whole table; and, as "unseen", on one half after a review of the other."""
    results = defaultdict(lambda: defaultdict(list))
    for (name, (table, truth)), seed in product(sets.items(), SEEDS):
        session = reviewed(table, truth, method, seed, LABELS)
        for kind in KINDS:
            results[kind][name].append(judged(session.rules(kind), table, truth))
        seen = np.random.default_rng(seed).random(len(truth)) < 0.5
        session = reviewed(table.take(seen), truth[seen], method, seed, LABELS // 2)
        for kind in KINDS:
            unseen = judged(session.rules(kind), table.take(~seen), truth[~seen])
            results[f"{kind}, unseen"][name].append(unseen)
    print(f"F1/conditions with {method} on {title}: mean, {', '.join(sets)}")
    for kind, by_set in results.items():
        means = np.mean(list(by_set.values()), axis=1)
        each = "  ".join(f"{f1:.2f}/{conditions:<3.0f}" for f1, conditions in means)
        print("  {:<22}{:.3f}/{:<6.1f}{}".format(kind, *means.mean(axis=0), each), flush=True)


def other_sets(bench: Bench, folder: str) -> Sets:
    sets = {}
    for path in sorted((bench.data_dir / folder).glob("*.parquet")) if bench.data_dir else []:
        rows = read_table(path).rows.to_arrow()
        truth = np.array(rows["label"].to_pylist()) == "anomaly"
        inputs = [name for name in rows.column_names if name not in ("label", "class")]
        sets[path.stem] = read_table(rows.select(inputs)), truth
    return sets


def after_a_label(session: Session, truth: Bools, read: Callable[[Session, int], object]) -> Floats:
    """Each call follows a new label, so that nothing of the last answer can be reused."""
    seconds = np.empty(7)
    for step in range(len(seconds)):
        review(session, truth, 1)
        row, start = session.next()[0], time.perf_counter()
        read(session, row)
        seconds[step] = time.perf_counter() - start
    return seconds


def speed(bench: Bench) -> None:
    warm = reviewed(*planted(5000, 20), "bayes", 0, 50)
    warm.explain(0), warm.rules()
    x, truth = bench.paper_set("covtype")
    peer = bench.peer_pass(x)
    for method in METHODS:
        session = reviewed(x, truth, method, 0, LABELS)
        seconds = after_a_label(session, truth, Session.explain)
        bench.compare(f"Covtype, {method}: first explain", seconds[0], peer, 10)
        bench.compare(f"Covtype, {method}: later explain", np.median(seconds[1:]), peer, 10)
        seconds = after_a_label(session, truth, lambda session, _: session.rules())
        bench.compare(f"Covtype, {method}: rules", np.median(seconds), peer, 1 / 3)
    for x, truth in (bench.million, planted(20_000, 500)):
        seconds = after_a_label(reviewed(x, truth, "bayes", 0, 1000), truth, Session.explain)
        what = "{:,} x {}, 1,000 labels".format(*x.shape)
        bench.show(f"{what}: first explain", 1000 * seconds[0], "ms")
        bench.show(f"{what}: later explain", 1000 * np.median(seconds[1:]), "ms")


def condition_speed(bench: Bench) -> None:
    """Each is the first use of its column, which has yet to be coded."""
    numbers = np.arange(1_000_000)
    cells = {
        "txn_id": 6011000990139424001 + 3 * numbers,
        "note": [f"the parcel {number} came late again" for number in numbers],
        "region": np.where(numbers % 3, "North", "South"),
        "amount": numbers % 997 / 4,
    }
    table = read_table(cells)
    parse("amount > 0", table.schema)  # imports the parser
    for text in (
        "txn_id = 6011000990139424004",
        "note like '%parcel 12 %'",
        "region = 'North' and amount > 100",
    ):
        seconds = bench.time(lambda text=text: parse(text, table.schema).holds(table), 1)
        bench.show(f"1,000,000 rows: {text}", 1000 * seconds, "ms")


def smaller_sets(bench: Bench) -> Sets:
    loaded = (load_paper_set(name, bench.data_dir and bench.data_dir / "paper") for name in SMALLER)
    return {data.name: (data.table, data.truth) for data in loaded}


def run(bench: Bench) -> None:
    speed(bench)
    condition_speed(bench)
    sets = smaller_sets(bench)
    for method in METHODS:
        rule_quality("the smaller paper sets", sets, method)
        for folder in ("extra", "check"):
            if others := other_sets(bench, folder):
                rule_quality(f"{folder}/", others, method)
