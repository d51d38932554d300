import numpy as np
import pyarrow as pa
import pytest

import hilad
from hilad.exchange.export import export_rows
from hilad.exchange.labels import LabelColumns
from hilad.io import read_rows
from hilad.review.opening import start
from hilad.table import write_table


@pytest.fixture
def session():
    columns = {
        "order_id": [1001, 1002, 1003, 1004, 1005, 1006],
        "shop": ["a", "a", "b", "c", "d", "e"],
        "amount": [5.0, 6.0, 900.0, 7.0, 5.5, 6.5],
        "audit": ["ok", None, "fraud", "", "unsure", "OK"],
    }
    return hilad.Session(columns, ignore="audit")


def verdicts(session):
    return {verdict.id: verdict.anomaly for verdict in session.labels}


@pytest.mark.parametrize("ids", [[1003, 1001], [1003.0, 1001.0], [" 1003", "1001.0"]])
@pytest.mark.parametrize("said", [["anomaly", "Nominal"], [True, False], [1, 0], ["yes", "no"]])
def test_labels_are_matched_by_id_however_both_are_spelled(session, ids, said):
    hilad.import_labels(session, {"order_id": ids, "label": said})
    assert verdicts(session) == {2: True, 0: False}
    assert session.undo() == [2, 0]


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        ({"order_id": [1001, 9], "label": [1, 0]}, {}, "no row has 'order_id' '9'"),
        ({"order_id": [1001, 1001], "label": [1, 0]}, {}, "more than one verdict"),
        ({"order_id": [1001, None], "label": [1, 0]}, {}, "without a readable"),
        ({"shop": ["b", "a"], "label": [1, 0]}, {"id_column": "shop"}, "several rows have"),
        ({"row_id": [0, 6], "label": [1, 0]}, {}, "no row has 'row_id' '6'"),
        ({"order_id": [1001, 1002], "label": [1, -1]}, {}, "--anomaly"),
        ({"order_id": [1001, 1002], "label": ["fraud", "ok"]}, {"anomaly": "frod"}, "--anomaly"),
        ({"order_id": [1001], "outcome": [1]}, {}, "--label-column"),
        ({"key": [1001], "label": [1]}, {}, "--id-column"),
        ({"key": [1001], "label": [1]}, {"id_column": "key"}, "in the session"),
        ({"id": [1], "label": [1]}, {"id_column": "id"}, "in the session"),
    ],
)
def test_a_doubtful_import_labels_nothing(session, labels, options, cause):
    with pytest.raises(hilad.HiladError, match=cause):
        hilad.import_labels(session, labels, **options)
    assert session.version == 1


def test_two_id_columns_must_agree():
    session = hilad.Session({"row_id": [0, 1, 2], "order_id": ["a", "b", "c"], "x": [1, 5, 2]})
    with pytest.raises(hilad.HiladError, match="name different rows"):
        hilad.import_labels(session, {"row_id": [0], "order_id": ["c"], "label": [1]})


def test_a_third_value_is_never_taken_for_nominal(session):
    with pytest.raises(hilad.HiladError, match="'unsure'"):
        hilad.import_labels(session, label_column="audit", anomaly="fraud")
    imported = hilad.import_labels(session, label_column="audit", anomaly="fraud", nominal="ok")
    assert (verdicts(session), imported.passed_over) == ({0: False, 2: True, 5: False}, 1)


def test_standing_verdicts_keep_their_author_and_changes_are_counted(session):
    session.label([0, 1], [False, False], who="first")
    labels = {"order_id": [1001, 1002], "label": [1, -1]}
    imported = hilad.import_labels(session, labels, anomaly=-1, who="second")
    assert (imported.unchanged, imported.changed) == (1, 1)
    assert [(v.anomaly, v.who) for v in session.labels] == [(False, "first"), (True, "second")]


def test_each_row_brings_its_own_note_and_tag_in_one_step(session):
    session.label(0, True, note="old", who="first")
    labels = {
        "order_id": [1001, 1002, 1003],
        "label": [1, 0, 1],
        "Note": ["new", None, "late"],
        "tag": [None, None, "theft"],
        "labelled_at": [None, "yesterday", "2025-03-01T10:00:00+01:00"],
    }
    hilad.import_labels(session, labels, note="from the audit", who="second")
    assert [(v.note, v.tag, v.at[:13] == "2025-03-01T09") for v in session.labels] == [
        ("new", None, False),
        ("from the audit", None, False),
        ("late", "theft", True),
    ]
    assert hilad.import_labels(session, labels).unchanged == 3
    session.undo()
    assert [(v.note, v.who) for v in session.labels] == [("old", "first")]


def test_the_tables_own_note_column_is_no_remark():
    columns = {"id": ["a", "b", "c"], "x": [1, 5, 2], "note": ["p", "q", "r"]}
    session = hilad.Session(columns)
    hilad.import_labels(session, columns | {"label": [1, 0, 0], "hilad_note": ["mine", None, None]})
    assert [v.note for v in session.labels] == ["mine", None, None]


def test_a_streams_file_reaches_rows_that_were_let_go(tmp_path):
    columns = {"id": [f"r{i}" for i in range(200)], "x": np.random.default_rng(0).normal(size=200)}
    session = hilad.Session(columns, window=40, retain="newest", path=tmp_path / "s.hilad")
    hilad.import_labels(session, {"id": ["r3", "r199"], "label": [1, 0]})
    assert verdicts(session) == {3: True, 199: False}


def test_a_scan_reaches_rows_that_it_does_not_hold(tmp_path):
    x = np.random.default_rng(0).normal(size=30_000)
    audit = ["yes" if i % 1000 == 7 else None for i in range(len(x))]
    columns = {"claim_id": [f"r{i}" for i in range(len(x))], "x": x, "audit": audit}
    write_table(pa.table(columns), path := tmp_path / "t.parquet")
    session = hilad.Session(path, scan=True, candidates=50, rescan="manual", ignore="audit")
    absent = int(np.setdiff1d(np.arange(len(x)), session.ids)[0])
    hilad.import_labels(session, {"Claim ID": [f"r{absent}"], "Verdict": ["nominal"]})
    assert verdicts(session) == {absent: False}
    assert len(hilad.import_labels(session, label_column="audit").labels) == 30


def test_labels_for_other_rows_can_be_passed_over(session):
    labels = {"order_id": [7, 1003, 8], "label": [1, 1, 0]}
    assert hilad.import_labels(session, labels, skip_unknown=True).unknown == 2
    assert verdicts(session) == {2: True}


@pytest.mark.parametrize("key", [None, "order_id"])
def test_an_id_names_its_records_latest_version_and_an_export_its_own(session, key, tmp_path):
    session.label(1, False)
    session.add({"order_id": [1002], "shop": ["a"], "amount": [600.0]}, key=key)
    export_rows(session, tmp_path / "out.csv")
    hilad.import_labels(session, {"order_id": [1002], "label": [1]})
    assert hilad.import_labels(session, tmp_path / "out.csv").unchanged == 1
    assert verdicts(session) == {1: False, 6: True}


def test_an_older_export_overrules_no_newer_verdict_but_an_edited_one_counts(session, tmp_path):
    session.label([0, 1, 2], [True, True, True], note="first look")
    export_rows(session, path := tmp_path / "out.csv", rows="labelled")
    session.label(0, False)
    session.label(1, False, remarks={1: {"at": "2999-01-01T00:00:00+00:00"}})
    *lines, last = path.read_text().splitlines()
    path.write_text("\n".join([*lines, last.replace("anomaly", "nominal")]))
    imported = hilad.import_labels(session, path)
    assert (imported.outdated, imported.changed) == ((0, 1), 1)
    assert verdicts(session) == {0: False, 1: False, 2: False}


def test_round_after_round_there_is_one_set_of_our_columns_and_none_is_learned(tmp_path):
    x = np.random.default_rng(0).normal(size=(2, 50))
    session = hilad.Session({"ref": [f"R{i}" for i in range(50)], "score": x[0], "amount": x[1]})
    for number in range(3):
        session.label([0, number + 1], [number % 2 == 0, True], note=f"round {number}")
        export_rows(session, path := tmp_path / f"{number}.csv")
        before, columns = session.labels, LabelColumns(label_column="verdict")
        session, _ = start(path, path.with_suffix(".hilad"), {}, {}, columns)
        assert {(v.id, v.anomaly, v.note) for v in session.labels} == {
            (v.id, v.anomaly, v.note) for v in before
        }
        assert [column.name for column in session.schema.learned] == ["score", "amount"]
        assert len(read_rows(path).names) == 14


def test_an_export_with_two_sets_of_our_columns_gives_its_latest_verdicts(tmp_path):
    ours = ["row_id", "score", "verdict", "tag", "note", "labelled_by", "labelled_at"]
    lines = [",".join([*(f"hilad_{name}" for name in ours), *ours, "amount"])]
    lines += [f"{n},0.{n},nominal,,,,,{n},0.{n},anomaly,,,,,{n * n}.5" for n in range(5)]
    (path := tmp_path / "t.csv").write_text("\n".join(lines))
    session, _ = start(path, tmp_path / "t.hilad", {}, {}, LabelColumns(label_column="verdict"))
    assert set(verdicts(session).values()) == {False}
    assert [column.name for column in session.schema.learned] == ["amount"]
