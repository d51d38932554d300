"""Whether the cards are true, whether their first column carries the score, and their speed."""

import time
from collections import Counter

import numpy as np
import pandas as pd

from benchmarks._recount import Recount
from benchmarks.harness import planted, review
from hilad import Session
from hilad.review.cards import CardMaker
from hilad.table import read_table

CARDS = 100
TRUTH = "label", "Class", "Machine_failure", "incident", "class", "TWF", "HDF", "PWF", "OSF", "RNF"
TYPICAL_TEXTS = 5


def public_tables(folder):
    """Each as its name, its raw cells and its truth."""
    for path in sorted(folder.glob("*/*")):
        if path.suffix == ".parquet":
            raw = pd.read_parquet(path)
        elif ".csv" in path.suffixes and not ("labels" in path.name or "manifest" in path.name):
            raw = pd.read_csv(path, float_precision="round_trip")
        else:
            continue
        column = next((name for name in TRUTH if name in raw), raw.columns[0])
        truth = raw[column].isin(["anomaly", "sick", 1]).to_numpy()
        name = f"{path.parent.name}/{path.name.split('.')[0]}"
        yield name, raw.drop(columns=[column, *TRUTH], errors="ignore"), truth


class Substitution:
    """Puts a column's median or commonest level in a row, and has the session score it.

    A text is replaced by several others in turn. A changed cell would change other rows' history
    too, so each column of history is replaced as a column of its own.
    """

    def __init__(self, session, raw):
        self._session, self._raw, table = session, raw, session.derived_table
        self._history = session.derivers.history_columns
        columns = *session.schema.learned, *self._history
        self._donors = [(c.name, row) for c in columns for row in self._typical(table, c)]

    def _typical(self, table, column):
        if column.kind in ("text", "vector"):
            return np.random.default_rng(0).choice(len(table), TYPICAL_TEXTS)
        numeric = column.kind.numeric
        values = pd.Series(
            table.numbers(column.name) if numeric else table.categories(column.name)[0]
        )
        if values.isna().mean() > 0.5:
            return [values.isna().idxmax()]
        wanted = values.quantile(0.5, "lower") if numeric else values.mode()[0]
        return [(values == wanted).idxmax()]

    def carries_most(self, row, name):
        """Whether no other column's typical value lowers the score more."""
        session, table = self._session, self._session.derived_table
        changed = self._raw.iloc[[row] * len(self._donors)].reset_index(drop=True)
        for at, (column, donor) in enumerate(self._donors):
            if column in changed:
                changed.at[at, column] = self._raw.at[donor, column]
        history = [
            table.numbers(c.name)[[donor if n == c.name else row for n, donor in self._donors]]
            for c in self._history
        ]
        given = read_table(changed, session.settings.reading, session.schema)
        scores = pd.Series(session.score(session.derivers.applied(given, np.array(history))))
        scores = scores.groupby(np.array([column for column, _ in self._donors])).mean()
        name = name if name in scores else table.schema[name].derived_from[0]
        return bool(name in scores and scores[name] <= scores.min() + 1e-6)


def judged(raw, truth, cards=CARDS, **settings):
    """Review a table from its truth. Gives a tally of its cards, and their false statements."""
    session, tally, faults = Session(raw, **settings), Counter(), []
    maker, recount = CardMaker(session, None), Recount(session, raw)
    substitution = Substitution(session, raw)
    for _ in range(cards):
        [row] = session.next()
        card = maker.card(row)
        faults += recount.faults(card)
        carried = bool(card.reasons) and substitution.carries_most(row, card.reasons[0].column)
        tally.update(cards=1, reasons=len(card.reasons), bare=not card.reasons, carried=carried)
        session.label(row, truth[row], episodes=True)
    return tally, faults


def show_tally(name, tally):
    carried = 100 * tally["carried"] / max(tally["cards"] - tally["bare"], 1)
    counts = (tally[what] for what in ("cards", "reasons", "false", "bare"))
    print("  {:<28}{:>6}{:>8}{:>6}{:>6}{:>9.1f}".format(name, *counts, carried), flush=True)


def first_explain(x, truth, labels):
    """The median CPU seconds of a session's first call and of its later ones, in three sessions."""
    seconds = np.empty((3, 6))
    for seed, into in enumerate(seconds):
        review(session := Session(x, seed=seed), truth, labels)
        for call in range(len(into)):
            review(session, truth, 1)
            row, start = session.next()[0], time.process_time()
            session.explain(row)
            into[call] = time.process_time() - start
    return np.median(seconds[:, 0]), np.median(seconds[:, 1:])


def speed(bench):
    first_explain(*planted(2000, 20), 20)
    for shape in (3000, 6), (50_000, 20), (1_000_000, 20), (5000, 1000):
        for what, seconds in zip(
            ("first", "later"), first_explain(*planted(*shape), 100), strict=True
        ):
            bench.show(
                "{:,} x {:,}, 100 labels: {} explain".format(*shape, what), 1e3 * seconds, "ms"
            )


def run(bench):
    speed(bench)
    total = Counter()
    print("Cards, reasons, false statements, cards with no reason, and of the others the")
    print("percent whose first column carries most (target: 85)")
    for name, raw, truth in public_tables(bench.data_dir) if bench.data_dir else ():
        tally, faults = judged(raw, truth)
        tally["false"] = len(faults)
        show_tally(name, tally)
        print("".join(f"    {fault}\n" for fault in faults), end="")
        total.update(tally)
    show_tally("all", total)
