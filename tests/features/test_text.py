"""Texts and lists of numbers: the kernels against slow twins, and the derivers in a session."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

import hilad
from benchmarks import text_tables
from hilad import archive, compute
from hilad.estimator import HiladDetector
from hilad.features import Derivers, reduction, text, text_counts, text_tokens
from hilad.features.reduction import Sparse
from hilad.features.text_counts import Counts
from hilad.features.text_templates import Templates
from hilad.features.text_tokens import DIGIT, IDEOGRAPH, LETTER, SPACE, UNSPACED, character_class
from hilad.table import ReadOptions, Table, arrow, read_table

SAMPLES = [
    "Call 08001234567 NOW, or call 09009876543!",
    "",
    "  iar 003a9260 dear 0x1F R2D2 150p e2 beef",
    "Straße ÉTÉ été Привет, мир İ ٣٤ नमस्ते 한국어 텍스트",
    "今日は晴れ。a猫 b 𠀀𠀁😀",
    "สวัสดีครับ ก\tกข\n",
    "/a/b?q=1'%20OR--",
    "x" * 60,
]


def made(table, seed=0, rows=None):
    columns, truth = table(np.random.default_rng(seed))
    return pd.DataFrame(columns)[:rows], truth[:rows]


def slow_words(cell):
    """Each word's spelling, with the form that tells it from other words."""
    for kind, run in itertools.groupby(cell, lambda c: min(character_class(c), LETTER)):
        run = "".join(run)
        if kind == LETTER:
            form = "".join("0" if character_class(c) == DIGIT else c.lower()[0] for c in run)
            changes = len(re.findall("0+|[^0]+", form)) - 1
            code = changes >= 3 or (changes and re.fullmatch("[0a-f][0a-fx]{3,}", form))
            yield run, "a code" if code else form
        elif kind != SPACE:
            size = {IDEOGRAPH: 2, UNSPACED: text_tokens.UNSPACED_RUN}.get(kind, 1)
            for start in range(max(len(run) - size, 0) + 1):
                yield (run[start : start + size],) * 2


def matched(ours, theirs):
    """Whether two namings tell the same things apart."""
    return len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True)))


def test_words_bags_and_triples_match_their_slow_twins():
    tokens = text_tokens.tokenise(arrow.from_texts(["left out", *SAMPLES])[1:])
    slow = [list(slow_words(cell)) for cell in SAMPLES]
    spellings, forms = zip(*itertools.chain(*slow), strict=True)
    assert tuple(bytes(tokens.data[a:b]).decode() for a, b in tokens.spans) == spellings
    assert np.diff(tokens.edges).tolist() == list(map(len, slow))
    assert matched(tokens.hashes.tolist(), forms)
    for cell, counts in zip(SAMPLES, tokens.characters.tolist(), strict=True):
        assert counts == [list(map(character_class, cell)).count(kind) for kind in range(7)]

    bag = text_tokens.bags(tokens)
    for words, places in zip(slow, np.split(bag.places, bag.edges[1:-1]), strict=True):
        assert [forms[bag.firsts[p]] for p in places] == list(dict.fromkeys(f for _, f in words))

    def slow_grams(form):
        kind, padded = character_class(form[0]), f" {form} "
        if form == "a code" or len(form) == 1 or kind == UNSPACED:
            return [("word", form)]
        triples = [padded[at : at + 3] for at in range(min(len(form), text_tokens.LONGEST_SPELLED))]
        return [("word", form), *(form if kind == IDEOGRAPH else triples)]

    numbers, edges = text_tokens.grams(tokens, bag.firsts)
    expected = [slow_grams(forms[first]) for first in bag.firsts]
    assert np.diff(edges).tolist() == list(map(len, expected))
    assert matched(numbers.tolist(), list(itertools.chain(*expected)))


def test_products_axes_and_neighbours_match_numpy():
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(300, 23)) * 0.6 ** np.arange(23)).astype(np.float32)
    right, matrix = rng.standard_normal((23, 5), np.float32), Sparse.of(x)
    assert np.allclose(matrix.times(right), x @ right, atol=1e-4)
    assert np.allclose(matrix.transposed_times(x, 23), x.T @ x, atol=1e-3)
    assert np.allclose(reduction.lengths(x), np.linalg.norm(x, axis=1))
    axes = reduction.principal_axes(lambda some: x.T @ (x @ some), 23, 4)
    assert np.allclose(abs(np.linalg.svd(x)[2][:4] @ axes), np.eye(4), atol=1e-2)
    apart = np.sort(np.linalg.norm(x[:, None] - x[:50], axis=2), axis=1)
    expected = apart[:, 1 : reduction.NEIGHBOURS + 1].mean(axis=1)
    assert np.allclose(reduction.neighbour_distances(x, x[:50]), expected, atol=1e-3)


def test_counts_match_a_dict_and_keep_the_commonest(monkeypatch):
    monkeypatch.setattr(text_counts, "MOST_KEYS", 1500)
    keys = np.random.default_rng(0).integers(2**64, size=2000, dtype=np.uint64)
    counts = Counts.of(np.tile(keys, 2), np.tile(np.arange(2000.0), 2), 4000)
    assert counts[keys].tolist() == [2 * n * (n >= 500) for n in range(2000)]


def test_templates_mask_numbers_and_the_words_that_vary():
    names = ["ann", "bob", "cy", "di", "ed", "flo", "gus", "hal"]
    lines = [f"Invalid user {name} from 10.0.{n}.7 port 0x{n}f" for n, name in enumerate(names)]
    templates = Templates.fit(arrow.from_texts([*lines, "link up", "link down"]))
    later = ["Invalid user zed from 1.2.3.4 port 22", "link  down", "磁盘3已满", "core.12 dumped"]
    codes, levels = templates(arrow.from_texts(later))
    expected = ["Invalid user * from * port *", "link down", "磁盘*已满", "core.* dumped"]
    assert [levels[code] for code in codes] == expected


def derived(table):
    plan = Derivers.plan(table)
    return plan, plan.derive(table)[0]


def values(plan, table):
    return {
        c.name: table.to_arrow()[c.name].to_pylist()
        if c.kind == "category"
        else table.values(c.name).tobytes()
        for c in plan.derived
    }


@pytest.mark.parametrize("maker", [text_tables.logs, text_tables.orders, text_tables.embeddings])
def test_values_depend_on_no_other_row_nor_thread_and_survive_an_archive(maker, monkeypatch):
    frame = made(maker, rows=2100)[0]
    frame.iloc[7, 0] = None
    table = read_table(frame)
    plan, whole = derived(table)
    assert all(whole.row(7)[name] is None for name in whole.schema.names[frame.shape[1] :])
    stored = archive.dumps(plan)
    assert len(stored) < 2e6
    for chosen in ([5], [7], [], [2000, 7, 3, 3]):
        alone = archive.loads(stored).applied(table.take(np.array(chosen, int)))
        assert values(plan, alone) == values(plan, whole.take(np.array(chosen, int)))
    assert np.linalg.norm(whole.values(f"vector of {frame.columns[0]}"), axis=1).max() < 1.001
    monkeypatch.setattr(compute, "thread_count", lambda: 3)
    monkeypatch.setattr(text, "BLOCK_BYTES", 20_000)
    assert values(*derived(read_table(frame))) == values(plan, whole)


def test_the_measures_are_what_their_names_say():
    cells = ["the cat sat down"] * 62 + ["THE cat sat 1234!", "the dog sat down"]
    row = derived(read_table({"note": cells}))[1].row(62)
    assert row["length of note"] == 17
    shares = [row[f"share of {what} in note"] for what in ("digits", "capitals", "symbols")]
    assert shares == pytest.approx([4 / 17, 3 / 17, 1 / 17], abs=1e-3)
    others = np.array([63, 62, 63, 0, 0])
    bits = np.log2(65 / (others + 1)).mean()
    assert row["rarity of words in note"] == pytest.approx(bits, abs=1e-3)


def test_a_note_gets_one_column_and_a_log_a_template():
    def names(frame, **options):
        table = read_table(frame, ReadOptions(**options))
        return set(derived(table)[1].schema.names) - set(frame)

    orders = made(text_tables.orders, rows=600)[0]
    assert names(orders) == {"oddness of message"} and not names(orders, ignore=["message"])
    assert np.mean(derived(read_table(orders))[1].numbers("oddness of message") == 0) >= 0.89
    assert "template of message" not in names(orders[["message"]])
    assert "template of message" in names(orders.assign(**made(text_tables.logs, rows=600)[0]))

    events = ["disk {} is full"] * 7 + ["fan {} has stopped", "link {} went down", "job {} is done"]
    repeating = pd.DataFrame({"event": [e.format(n % 9) for n in range(50) for e in events]})
    assert read_table(repeating).schema["event"].kind == "category"
    assert "template of event" in names(repeating)
    assert not names(repeating, types={"event": "category"})
    shops = [
        f"The {a} {b} Shop" for a in ("Old", "New", "Red") for b in ("Tea", "Hat", "Toy", "Pet")
    ]
    assert not names(pd.DataFrame({"shop": shops * 30}))


@pytest.mark.parametrize(
    "name", ["requests with injections", "logs", "messages in Chinese", "messages in Thai"]
)
def test_three_finds_lead_to_the_others(name):
    frame, truth = made(text_tables.TEXTS[name])
    given = dict.fromkeys(np.flatnonzero(truth)[:3].tolist(), True)
    session, found = hilad.Session(frame, context=False, labels=given), 0
    for _ in range(60):
        (row,) = session.next()
        session.label(row, anomaly=bool(truth[row]))
        found += truth[row]
    assert found >= 20  # of random rows, one


def test_on_a_stream_what_becomes_common_stops_being_rare():
    logs = made(text_tables.logs)[0]
    logs.loc[1000::2, "message"] = [f"quorum lost on shard {n % 10}" for n in range(1540)]
    table = read_table(logs)
    plan, windows = Derivers.plan(table.take(np.arange(1000)), stream=True), []
    for first in range(0, 4000, 1000):
        alone = plan.applied(table.take([first]))
        window, plan = plan.derive(table.take(np.arange(first, first + 1000)))
        assert window.row(0) == alone.row(0)  # the rest of its window is still to come
        windows.append(window)
    for name in ("rarity of words in message", "rarity of template of message"):
        rarities = Table.concat(windows).numbers(name)
        assert rarities[1000] > np.quantile(rarities[:1000], 0.9)
        assert rarities[3000] < np.median(rarities[:1000])


@pytest.mark.parametrize("maker", [text_tables.messages, text_tables.logs, text_tables.embeddings])
@pytest.mark.parametrize("window", [None, 500])
def test_a_file_a_model_and_later_rows_agree_with_the_session(maker, window, tmp_path):
    frame = made(maker, rows=2100)[0]
    with hilad.Session(frame[:1000], path=tmp_path / "s", window=window) as session:
        session.label(session.next(), anomaly=True)
        assert not session.add(frame[1000:2000]).drifted
        scores, queue = session.score(frame[2000:]), session.next(5)
        session.model().save(tmp_path / "m")
    assert np.array_equal(hilad.Model.load(tmp_path / "m").score(frame[2000:]), scores)
    with hilad.Session.open(tmp_path / "s") as session:
        assert list(session.next(5)) == list(queue)


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("text", [None, "", " "]),
        ("text", ["one"]),
        ("text", ["same old text"] * 60),
        ("text", [1, 2, 3]),
        ("vector", [None, None]),
        ("vector", [[1.0] * 100]),
        ("vector", [[0.0] * 9] * 30 + [[3e38] * 9, [-3e38] * 9]),
        ("vector", [[1, 2], [], [3, 4, 5], None, [6]]),
    ],
)
def test_degenerate_columns_give_finite_scores(kind, cells):
    session = hilad.Session({"c": cells}, types={"c": kind})
    session.label(row := session.next()[0], anomaly=True)
    assert np.isfinite(session.score({"c": cells})).all() and session.explain(row).reasons


def test_an_embedding_far_from_the_others_is_asked_first_and_ragged_lists_are_summarised():
    frame = made(text_tables.embeddings, rows=600)[0]
    frame.at[77, "embedding"] = np.random.default_rng(9).normal(0, 0.05, 384).astype(np.float32)
    assert list(hilad.Session(frame).next()) == [77]
    row = derived(read_table({"paid": [[1.0, 2.0, 6.0], [], [4.0], [5.0, 7.0]]}))[1].row(0)
    assert [row[f"{w} of paid"] for w in ("length", "mean", "least", "greatest")] == [3, 3, 1, 6]


@pytest.mark.parametrize("maker", [text_tables.requests, text_tables.embeddings])
def test_a_scan_and_the_estimator_learn_from_them(maker, tmp_path):
    frame, truth = made(maker, rows=1500)
    given, later = np.arange(1500) < 750, np.arange(1500) >= 750
    (tmp_path / "parts").mkdir()
    for number, rows in enumerate((given, later)):
        frame[rows].to_parquet(tmp_path / f"parts/{number}.parquet", index=False)
    scan = hilad.Session(tmp_path / "parts", scan=True)
    scan.label(np.flatnonzero(given).tolist(), anomaly=truth[given].tolist())
    estimator = HiladDetector().fit(frame[given], truth[given].astype(int))
    for scores in (scan.score(tmp_path / "parts")[later], -estimator.score_samples(frame[later])):
        assert np.median(scores[truth[later]]) > np.quantile(scores[~truth[later]], 0.99)


def test_a_stream_with_history_reports_a_change_of_wording_as_drift():
    frame = made(text_tables.messages, rows=1000)[0]
    frame.loc[500:, "message"] += " CALL 0800 123 456"
    frame["at"], frame["user"] = pd.date_range("2024", periods=1000, freq="h"), np.arange(1000) % 40
    session = hilad.Session(frame[:500], window=500, entity="user")
    (window,) = session.add(frame[500:]).windows
    assert "share of digits in message" in [shift.column for shift in window.drift.columns]
