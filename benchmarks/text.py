"""How many anomalies are found in texts and embeddings, beside TF-IDF with logistic regression,
and what a useless note costs."""

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

from benchmarks import text_tables
from benchmarks.discovery import SEEDS, load, reviews
from benchmarks.harness import Bench, planted
from hilad import Session
from hilad.evaluation.demo import demo_table
from hilad.evaluation.labelled import labelled
from hilad.evaluation.run import area_of, found_curve
from hilad.table import ReadOptions

BUDGET = 300
PUBLIC = {"sms": ("message", "93"), "bgl": ("Content", "95")}
NOTED = ("annthyroid", "letter", "pageblocks", "wilt")


def run(bench: Bench) -> None:
    for name, (column, target) in PUBLIC.items() if bench.data_dir else ():
        data = load(bench.data_dir / "events", name)
        cells = data.rows.to_arrow()[column].to_pylist()
        compare(bench, data, tf_idf(cells), target)
    for name, make in (text_tables.TEXTS | text_tables.EMBEDDINGS).items():
        columns, truth = make(np.random.default_rng(0))
        cells = next(iter(columns.values()))
        matrix = tf_idf(cells) if name in text_tables.TEXTS else np.stack(cells)
        compare(bench, labelled(name, columns, truth, None, ReadOptions()), matrix)
    demo = demo_table()
    cost_of_note(bench, "demo", demo.table, demo.truth, "description")
    for name in NOTED if bench.data_dir else ():
        data = load(bench.data_dir / "extra", name)
        texts = parquet.read_table(bench.data_dir / "events/sms.parquet")["message"]
        notes = texts.take(np.random.default_rng(0).integers(len(texts), size=len(data.truth)))
        table = data.rows.to_arrow().drop_columns("label").append_column("note", notes)
        cost_of_note(bench, name, table, data.truth, "note")
    speed(bench)


def area(data) -> float:
    return float(np.mean([each.area for each in reviews(data)]))


def compare(bench: Bench, data, matrix, target: str = "") -> None:
    peer = np.mean([regression(matrix, data.truth, seed) for seed in range(SEEDS)])
    bench.show(f"{data.name}: area (logistic regression {peer:.1f})", area(data), "%", target)


def cost_of_note(bench: Bench, name: str, table, truth, note: str) -> None:
    heeded, ignored = (
        area(labelled(name, table, truth, None, ReadOptions(ignore=names)))
        for names in ((), (note,))
    )
    bench.show(f"{name}: area with a useless note ({ignored:.1f} without)", heeded, "%")


def tf_idf(cells):
    triples = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), min_df=2, sublinear_tf=True)
    return make_union(TfidfVectorizer(sublinear_tf=True), triples).fit_transform(cells)


def regression(matrix, truth, seed: int) -> float:
    """Asks at random until it has both verdicts, and is then refitted after every fifth."""
    scores, asked = np.random.default_rng(seed).random(len(truth)), []
    while len(asked) < BUDGET:
        scores[asked] = -np.inf
        asked += np.argsort(-scores)[:5].tolist()
        if 0 < truth[asked].sum() < len(asked):
            model = LogisticRegression(C=10, class_weight="balanced", solver="liblinear")
            scores = model.fit(matrix[asked], truth[asked]).decision_function(matrix)
    return area_of(found_curve(truth[asked], BUDGET), int(truth.sum()))


def speed(bench: Bench) -> None:
    rng, rows = np.random.default_rng(0), 200_000
    words = text_tables.Language(rng, words=40_000).common(30 * rows).reshape(rows, 30)
    columns = {f"x{n}": values for n, values in enumerate(planted(rows, 8)[0].T)}
    table = pa.table(columns | {"note": list(map(" ".join, words.tolist()))})
    numbers = pa.array(rng.standard_normal(100_000 * 384, np.float32))
    vectors = pa.table({"embedding": pa.FixedSizeListArray.from_arrays(numbers, 384)})
    for what, job in {
        "200,000 rows of 8 numbers, note ignored": lambda: Session(table, ignore=["note"]),
        "the same with its note of 30 words": lambda: Session(table),
        "the notes alone": lambda: Session(table.select(["note"])),
        "100,000 embeddings of 384": lambda: Session(vectors),
    }.items():
        bench.show(f"first question: {what}", bench.time(lambda job=job: job().next(), 3), "s")
