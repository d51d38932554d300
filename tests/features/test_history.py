"""Time, entities and their history, as a user meets them."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import hilad
from hilad import HiladError, Session, cluster
from hilad.exchange.export import export_file, export_rows
from hilad.features import find_context, spill, trails
from hilad.io import file_feed
from hilad.model import model
from hilad.table import read_table

RATIO = "amount ÷ this card's usual"


def payments(rows=4000, cards=80, seed=0):
    """Twenty payments are large for their card, and for nobody else."""
    rng = np.random.default_rng(seed)
    usual, card = np.geomspace(5, 2000, cards), rng.integers(cards, size=rows)
    odd = rng.choice(np.flatnonzero(card < cards // 2), 20, replace=False)
    amount = usual[card] * rng.lognormal(0, 0.25, rows)
    amount[odd] *= 6
    seconds = np.sort(rng.choice(60 * 86_400, rows, replace=False)) + 1_720_000_000
    frame = {
        "card_id": card + 7000,
        "at": pd.to_datetime(seconds, unit="s"),
        "amount": amount.round(2),
    }
    frame["terminal"] = [f"T{n}" for n in rng.integers(rows // 8, size=rows)]
    return pd.DataFrame(frame), np.isin(np.arange(rows), odd)


FRAME, TRUTH = payments()
AT = FRAME["at"].dt
SECONDS = FRAME["at"].to_numpy().astype("datetime64[s]").astype(np.int64)


def found(session, truth, budget):
    for _ in range(budget):
        session.label(ids := session.next(), truth[ids])
    return sum(verdict.anomaly for verdict in session.labels)


def derived(session, name=RATIO):
    return session.evidence().table.numbers(name)


TIMES = {
    "epoch seconds": {"ts": SECONDS},
    "epoch milliseconds, under any name": {"f3": SECONDS * 1000},
    "a spreadsheet's days": {"Posting date": (SECONDS / 86_400 + 25_569).round(6)},
    "14 digits": {"stamp": AT.strftime("%Y%m%d%H%M%S").astype(int)},
    "date and time": {"day": AT.strftime("%d.%m.%Y"), "when": AT.strftime("%H:%M:%S")},
    "dotted time": {"Data": AT.strftime("%d/%m/%Y"), "Ora": AT.strftime("%H.%M.%S")},
    "dotted in one": {"quando": AT.strftime("%d.%m.%Y %H.%M.%S")},
    "8 digits and time": {"booked": AT.strftime("%Y%m%d").astype(int), "t": AT.strftime("%X")},
    "in six": {
        n: getattr(AT, n.lower()) for n in ["Year", "Month", "Day", "Hour", "Minute", "Second"]
    },
    "a month's name": {
        "year": AT.year,
        "month": AT.month_name(),
        "day": AT.day,
        "t": AT.strftime("%X"),
    },
    "after a birth date": {"born": pd.to_datetime(FRAME.card_id, unit="D"), "at": FRAME["at"]},
}


@pytest.mark.parametrize("way", TIMES)
def test_time_is_found_however_it_is_stored(way):
    table = read_table(FRAME.drop(columns="at").assign(**TIMES[way]))
    context = find_context(table)
    assert np.array_equal(context.clock.times(table), SECONDS)
    assert context.entities == ("terminal", "card_id")


def test_quantities_and_a_cards_own_attributes_are_no_entities():
    rng = np.random.default_rng(0)
    active = rng.gamma(2, size=300)
    frame = FRAME.assign(
        cents=(FRAME.amount * 100).astype(int),
        age=rng.integers(18, 90, len(FRAME)),
        town=[f"town {card % 37}" for card in FRAME.card_id],
        Kunde=rng.choice(300, len(FRAME), p=active / active.sum()),
    )
    assert set(find_context(read_table(frame)).entities) == {"card_id", "terminal", "Kunde"}


def test_a_plain_table_is_treated_the_same_with_and_without_context():
    plain = FRAME[["at", "amount"]].assign(kind=np.arange(len(FRAME)) % 3 == 0)
    assert np.array_equal(Session(plain).scores(), Session(plain, context=False).scores())


def test_options_overrule_what_is_found_and_are_checked():
    frame = FRAME.rename(columns={"card_id": "k"}).assign(step=SECONDS % 9973)
    context = Session(frame, entity="k", time="step").derivers.context
    assert (context.entities, context.timed) == (("k",), ("step",))
    for options, cause in [
        ({"entity": "kk"}, "did you mean 'k'"),
        ({"time": "terminal"}, "holds no times"),
        ({"entity": "k", "context": False}, "leave out"),
    ]:
        with pytest.raises(HiladError, match=cause):
            Session(frame, **options)


def test_history_finds_what_rows_alone_cannot_and_says_so_in_plain_words():
    session = Session(FRAME)
    assert found(session, TRUTH, 30) >= 19 and found(Session(FRAME, context=False), TRUTH, 30) < 10
    usual = FRAME.groupby("card_id").amount.transform("median")
    np.testing.assert_allclose(derived(session), FRAME.amount / usual)
    assert session.explain(int(np.argmax(derived(session)))).columns[0] == RATIO
    rule = session.rules()[0]
    assert str(rule).startswith(RATIO) and rule.matches(FRAME)[TRUTH].sum() >= rule.anomalies >= 19


def test_rows_need_not_be_sorted():
    order = np.random.default_rng(0).permutation(len(FRAME))
    ours, shuffled = (Session(rows).evidence().table for rows in (FRAME, FRAME.iloc[order]))
    assert shuffled.to_arrow().equals(ours.take(order).to_arrow())


def test_a_find_leads_to_its_terminal_and_not_to_its_card():
    session, truth = Session(FRAME), TRUTH.copy()
    found(session, truth, 60)
    tampered = FRAME.terminal.isin(FRAME.terminal.value_counts().index[:5]).to_numpy()
    unseen = tampered & ~np.isin(np.arange(len(FRAME)), [v.id for v in session.labels])
    for row in FRAME[unseen].groupby("terminal").head(1).index:
        session.label(row, True)
    before = sum(verdict.anomaly for verdict in session.labels)
    assert found(session, truth | tampered, 90) - before >= 0.7 * (unseen.sum() - 5)


def test_a_later_file_sees_the_history_and_known_rows_keep_their_scores(tmp_path):
    session = Session(FRAME[:3000])
    found(session, TRUTH, 20)
    session.model().save(tmp_path / "m.model")
    for scorer in (session, hilad.Model.load(tmp_path / "m.model")):
        assert np.array_equal(scorer.score(FRAME[:3000]), session.scores())
        assert scorer.score(FRAME[17:18]) == session.scores()[17]
        alone = [
            scorer.score(FRAME[row : row + 1])[0] for row in np.flatnonzero(TRUTH) if row >= 3000
        ]
        assert min(alone) > np.quantile(session.scores(), 0.98)
    session.add(FRAME[3000:])
    assert np.array_equal(derived(session), derived(Session(FRAME)))


def test_a_large_file_is_scored_as_if_it_were_read_whole(tmp_path, monkeypatch):
    session = Session(FRAME[:1000])
    FRAME[1000:].sample(frac=1, random_state=0).to_csv(tmp_path / "later.csv", index=False)
    whole = session.score(tmp_path / "later.csv")
    for module, name in (
        (model, "WHOLE_BYTES"),
        (file_feed, "BATCH_BYTES"),
        (spill, "IN_MEMORY_BYTES"),
    ):
        monkeypatch.setattr(module, name, 9000)
    monkeypatch.setattr(spill, "TASK_ROWS", 500)
    assert np.array_equal(session.score(tmp_path / "later.csv"), whole)


def test_the_estimator_learns_from_history():
    scores = hilad.HiladDetector().fit(FRAME, np.where(FRAME.index < 1000, TRUTH, np.nan))
    assert TRUTH[np.argsort(scores.score_samples(FRAME))[:30]].sum() >= 18


def windows(frame, size=500):
    session = Session(window=size, retain="newest")
    seen = []
    for start in range(0, len(frame), size):
        session.add(frame[start : start + size])
        seen.append(session.evidence().table.to_arrow())
    return session, seen


def test_a_stream_never_looks_ahead_and_its_growing_history_is_no_drift():
    (session, seen), changed = windows(FRAME), FRAME.copy()
    changed.loc[3750:, ["amount", "card_id"]] = 999.0, 7001
    assert windows(changed)[1][-1][:250].equals(seen[-1][:250])
    usual = FRAME.groupby("card_id").amount.transform(lambda own: own.rolling(64, 4).median())
    np.testing.assert_allclose(derived(session), (FRAME.amount / usual)[3500:])
    assert session.alerts == []


def test_a_streams_history_is_bounded(monkeypatch):
    monkeypatch.setattr(trails, "STREAM_ROWS", 1500)
    session, _ = windows(FRAME, 100)
    assert 0 < max(history.past.rows for history in session.derivers.histories) <= 1500


@pytest.fixture
def lake(tmp_path, monkeypatch):
    monkeypatch.setattr("hilad.io.parts.PARTITION_ROWS", (700, 700))
    monkeypatch.setattr(spill, "TASK_ROWS", 900)
    (folder := tmp_path / "lake").mkdir()
    for part in range(4):
        FRAME[1000 * part : 1000 * part + 1000].to_parquet(
            folder / f"{part}.parquet", row_group_size=300, index=False
        )
    return folder


def test_a_scan_has_the_history_of_rows_that_it_does_not_hold(lake, tmp_path):
    whole = derived(Session(FRAME))
    with Session(lake, candidates=64, path=tmp_path / "s.hilad") as session:
        assert found(session, TRUTH, 30) >= 19
        absent = int(np.setdiff1d(np.arange(4000), session.ids)[0])
        assert session.derived_rows(absent).numbers(RATIO) == pytest.approx(whole[absent])
        session.label(absent, False)
        np.testing.assert_allclose(derived(session), whole[session.ids], 1e-6)
        assert np.array_equal(session.score(lake)[session.ids], session.scores())
        queue, alone = session.next(3), session.score(FRAME[TRUTH])
        assert np.array_equal(alone, session.score(lake)[TRUTH])
    lake.rename(tmp_path / "gone")
    with Session.open(tmp_path / "s.hilad") as session:
        assert session.next(3) == queue and np.array_equal(session.score(FRAME[TRUTH]), alone)


def test_dask_workers_give_a_scan_the_same_history(lake, address):
    with cluster.connect(address) as workers:
        remote = Session(lake, candidates=64, executor=workers)
        scores = remote.score(lake)
    local = Session(lake, candidates=64)
    assert np.array_equal(derived(remote), derived(local), equal_nan=True)
    assert np.array_equal(scores, local.score(lake))


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_export_has_the_history_which_its_own_review_ignores(tmp_path, name):
    session = Session(FRAME)
    found(session, TRUTH, 5)
    export_rows(session, first := tmp_path / name)
    written = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(first)
    assert list(written.columns[11:15]) == list(FRAME.columns)
    usual = FRAME.groupby("card_id").amount.transform("median")
    np.testing.assert_allclose(written[f"{RATIO} (derived)"], FRAME.amount / usual, rtol=1e-6)
    again = Session(first)
    np.testing.assert_array_equal(again.scores(), Session(FRAME).scores())
    export_rows(again, second := tmp_path / "again.csv")
    assert list(pd.read_csv(second).columns) == list(written.columns)


def test_a_user_is_an_entity_beside_their_addresses_and_keeps_hours():
    rng, rows = np.random.default_rng(0), 4000
    user, odd = rng.integers(60, size=rows), np.arange(rows) < 15
    hour = user * 0.4 + rng.normal(0, 1, rows) + 12 * odd
    logins = {
        "at": pd.to_datetime(rng.integers(19_800, 19_860, rows) * 24 + hour, unit="h"),
        "ip": [f"10.0.{each}.{rng.integers(3)}" for each in user],
        "user": [f"u{each}" for each in user],
        "office": [f"o{each // 2}" for each in user],
    }
    session = Session(pd.DataFrame(logins))
    assert session.derivers.context.entities == ("ip", "user")
    assert found(session, odd, 30) >= 14
    assert not any("time of day" in column.name for column in Session(FRAME).derivers.derived)


def test_exported_sql_does_without_history(tmp_path):
    truth = TRUTH | (FRAME.amount > 3500).to_numpy()
    session = Session(FRAME, labels=dict(enumerate(truth.tolist())))
    assert not all(rule.sql() for rule in session.rules())
    export_file(session, path := tmp_path / "rules.sql", "all")
    flagged = duckdb.connect().register("data", FRAME).sql(path.read_text()).df()
    assert set(FRAME.amount[FRAME.amount > 3500]) <= set(flagged.amount) and len(flagged) < 60


def test_the_estimator_can_judge_rows_alone():
    alone = hilad.HiladDetector(context=False).fit(FRAME)
    assert np.array_equal(alone.score_samples(FRAME), -Session(FRAME, context=False).scores())
    chosen = hilad.HiladDetector(entity="terminal").fit(FRAME)
    assert chosen.session_.derivers.context.entities == ("terminal",)


def test_a_birth_date_that_rises_with_the_rows_is_not_their_time():
    rng, days = np.random.default_rng(0), pd.date_range("1950", periods=600, freq="19D")
    frame = {"birth_date": days, "date": rng.permutation(pd.date_range("2024", periods=600))}
    session = Session(pd.DataFrame(frame | {"x": rng.normal(size=600)}))
    assert session.derivers.context.clock.sources == ("date",)
