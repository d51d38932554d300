"""What every deriver promises, and what the layers above do with any derived column."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import hilad
from hilad import archive
from hilad.exchange.rules import rules_sql
from hilad.expr import NoSqlError, parse, to_sql
from hilad.features import Context, Derivers, Encoder, Role, derivers
from hilad.table import Column, Kind, Schema, Table, read_table
from hilad.table.derived import Coded
from hilad.table.profile import profile_of
from hilad.table.schema import Derivation

ROWS = 400


@archive.archived()
@dataclass(frozen=True)
class Steps:
    """Carries history, has no SQL, and gives levels that differ from chunk to chunk."""

    last: float = np.nan
    columns = (
        Column("step", Kind.NUMBER, derivation=Derivation(("amount",))),
        Column("band", Kind.CATEGORY, derivation=Derivation(("amount",))),
    )

    def derive(self, table):
        amounts = np.append(self.last, table.numbers("amount"))
        codes, bands = pd.factorize(amounts[1:] // 50)
        coded = Coded(codes.astype(np.int32), tuple(f"from {50 * band:.0f}" for band in bands))
        return (np.diff(amounts), coded), replace(self, last=float(amounts[-1]))


def payments():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "at": pd.Timestamp("1969-12-01") + pd.to_timedelta(rng.integers(0, 9e6, ROWS), "s"),
            "amount": rng.gamma(2, 50, ROWS),
            "shop": rng.choice(["a", "b", "c"], ROWS),
            "port": rng.choice([22, 80, 443, 8081], ROWS, p=[0.2, 0.3, 0.49, 0.01]),
        }
    )
    frame.loc[7] = None
    return frame


TABLE = read_table(payments())
MEMBERS = [*Derivers.plan(TABLE).members, Steps()]


@pytest.fixture(params=MEMBERS, ids=lambda member: type(member).__name__)
def fresh(request):
    return Derivers.of([request.param], TABLE.schema)


def rows(table):
    return [table.row(position) for position in range(len(table))]


def added(table):
    return table.schema.columns[len(table.given.schema.columns) :]


def test_every_planner_is_under_contract():
    elsewhere = {derivers.plan_text, derivers.plan_vectors}  # in test_text.py
    elsewhere |= {derivers.plan_series}  # in test_series.py
    elsewhere.add(derivers.plan_entities)  # in test_history.py
    elsewhere.add(derivers.plan_repeats)  # in test_statements.py
    assert all(list(plan(TABLE, Context(), False)) for plan in {*derivers.PLANNERS} - elsewhere)


def test_columns_follow_the_given_ones_which_are_not_copied(fresh):
    table, _ = fresh.derive(TABLE)
    assert table.given is TABLE and table.block is TABLE.block and table.rows is TABLE.rows
    assert added(table) == fresh.columns[0]
    assert all(set() < set(c.derived_from) <= set(TABLE.schema.names) for c in added(table))
    assert table.to_arrow().column_names == [c["name"] for c in table.describe()]
    assert rows(fresh.derive(table)[0]) == rows(table)


@pytest.mark.parametrize("cuts", [[200], [0, 1, 1, 2, 8, 399]])
def test_chunks_give_the_values_of_the_whole(fresh, cuts):
    chunks, current = [], fresh
    for positions in np.split(np.arange(ROWS), cuts):
        chunk, current = current.derive(TABLE.take(positions))
        chunks.append(chunk)
    assert rows(Table.concat(chunks)) == rows(fresh.derive(TABLE)[0])


def test_a_subset_keeps_its_values_and_only_its_own_levels(fresh):
    table, after = fresh.derive(TABLE)
    chosen = [300, 7, 2, 2]
    subset = table.take(chosen)
    assert rows(subset) == [table.row(position) for position in chosen]
    assert subset.copies(2).tolist() == [3]
    for name in (c.name for c in added(table) if c.kind is Kind.CATEGORY):
        assert set(subset.categories(name)[1]) == {row[name] for row in rows(subset)} - {None}
    if after is fresh:  # without history, other rows play no part
        assert rows(fresh.derive(TABLE.take(chosen))[0]) == rows(subset)


def test_archives_hold_the_table_and_the_history(fresh):
    first, after = fresh.derive(TABLE.take(np.arange(100)))
    table, loaded = archive.loads(archive.dumps((first, after)))
    assert table.schema == first.schema and rows(table) == rows(first)
    assert Schema.from_json(json.loads(json.dumps(first.schema.to_json()))) == first.schema
    assert rows(loaded.derive(TABLE)[0]) == rows(after.derive(TABLE)[0])


def test_gaps_stay_gaps_and_encode_as_finite_numbers(fresh):
    table, _ = fresh.derive(TABLE)
    assert set(table.row(7).values()) == {None}
    assert all(column["gaps"] and not column["strays"] for column in table.describe())
    features = Encoder(profile_of(table)).encode(table)
    assert {feature.column for feature in features.layout} == set(table.schema.names)
    assert np.isfinite(features.columns).all()


def test_only_the_sources_are_read(fresh):
    alone, whole = read_table(payments()[sorted(fresh.sources)]), fresh.derive(TABLE)[0]
    names = [column.name for column in added(whole)]
    assert fresh.derive(alone)[0].to_arrow().select(names) == whole.to_arrow().select(names)


def test_a_given_column_keeps_its_name(fresh):
    name = fresh.columns[0][0].name
    given = read_table(payments().assign(**{name: 1.5, f"{name} 2": 2.5}))
    row = Derivers.of(fresh.members, given.schema).derive(given)[0].row(3)
    expected = [1.5, 2.5, fresh.derive(TABLE)[0].row(3)[name]]
    assert [row[name], row[f"{name} 2"], row[f"{name} 3"]] == expected


def test_a_table_with_nothing_to_derive_is_handed_back():
    table = read_table(payments().drop(columns=["at", "port"]))
    plan = Derivers.plan(table)
    derived, after = plan.derive(table)
    assert derived is table is table.given and after is plan


@pytest.mark.parametrize(
    ("step", "names"),
    [
        ("1min", []),
        ("30min", ["time(at)"]),
        ("1D", ["weekday(at)"]),
        ("5h", ["time(at)", "weekday(at)"]),
    ],
)
def test_hour_and_weekday_need_two_cycles(step, names):
    table = read_table({"at": pd.date_range("2024-01-01", periods=200, freq=step)})
    assert [column.name for column in added(Derivers.plan(table).derive(table)[0])] == names


def test_hour_and_weekday_are_one_feature_each_beside_their_source():
    table, at = Derivers.plan(TABLE).derive(TABLE)[0], payments()["at"]
    features = Encoder(profile_of(table)).encode(table)
    assert [f.role for f in features.layout[:4]] == [Role.VALUE, Role.GAP, Role.PLACE, Role.PLACE]
    hour = ((at - at.dt.normalize()) / pd.Timedelta("1D")).fillna(0)
    expected = [hour, (at.dt.day_of_week / 6).fillna(0.5)]
    assert np.allclose(features.columns[2:4], expected)


def test_rules_reasons_and_conditions_take_any_derived_column(monkeypatch):
    monkeypatch.setattr(derivers, "PLANNERS", (lambda *_: [Steps()],))
    frame = pd.DataFrame({"amount": np.arange(ROWS) % 100.0, "shop": ["a", "b"] * 200})
    frame.loc[250:260, "amount"] -= 49
    drops = frame["amount"].diff() < -20
    session = hilad.Session(frame, labels=dict(enumerate(drops.tolist())))
    (rule,) = session.rules()
    assert str(rule).startswith("step < ")
    assert rule.matches(frame[["amount"]])[1:].tolist() == drops[1:].tolist()
    assert session.explain(250).reasons[0].column == "step"
    assert rule.to_dict()["sql"] is None
    assert rule.sql() is None and "Left out" in rules_sql(session, [rule])
    table = session.evidence().table
    condition = parse("band = 'from 50'", table.schema)
    assert condition.holds(table).tolist() == (frame["amount"] >= 50).tolist()
    with pytest.raises(NoSqlError):
        to_sql(condition, table)
