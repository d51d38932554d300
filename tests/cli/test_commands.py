import csv
import io
import json
import re
import sqlite3
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from hilad import Model, Session
from hilad.table import write_table


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_start_tells_how_each_column_was_read_and_how_to_change_it(hilad, claims):
    told = hilad("start claims.csv --session s.hilad --ignore region --type injuries=category")
    lines = {line.split()[0]: line.split()[1:3] for line in told.splitlines()[::-1] if line}
    assert lines["claim_id"] == ["id", "no"]
    assert lines["amount"] == ["number", "yes"]
    assert lines["region"] == ["category", "no"]
    assert lines["injuries"] == ["category", "yes"]
    assert "--type COLUMN=KIND" in told


def test_start_never_overwrites(hilad, started):
    before = started.read_bytes()
    assert "never overwritten" in hilad.error("start claims.csv")
    assert "never overwritten" in hilad.error("start claims.csv --session claims.csv")
    assert started.read_bytes() == before


def test_the_commands_ask_what_one_python_session_asks(hilad, started, claims):
    twin = Session(claims)
    for step in range(4):
        [card] = hilad.json("next claims.hilad")
        assert [card["id"]] == twin.next()
        assert card["row"] == twin.row(card["id"])
        assert card["reasons"]
        hilad(f"label claims.hilad {card['id']} {'anomaly' if step % 2 else 'nominal'}")
        twin.label(card["id"], bool(step % 2))
    assert [card["id"] for card in hilad.json("next claims.hilad -n 3")] == twin.next(3)
    status = hilad.json("status claims.hilad")
    assert (status["curve"], status["recent_hit_rate"]) == ([0, 1, 1, 2], 0.5)
    assert "50% of the last 4 answers" in hilad("status claims.hilad")


def test_groups_of_labels_are_one_step_of_undo(hilad, started):
    hilad("label claims.hilad 9 anomaly --note 'see file' --tag staged --who ana")
    hilad("skip claims.hilad 20 21")
    said = hilad.json("label claims.hilad 1,2 nominal 3 Anomaly")
    assert (said["anomaly"], said["nominal"], said["labelled"]) == ([3], [1, 2], 4)
    assert hilad.json("undo claims.hilad")["ids"] == [1, 2, 3]
    status = hilad.json("status claims.hilad")
    assert (status["skipped"], status["unreviewed"]) == (2, 297)
    [kept] = status["labels"]
    assert [kept[key] for key in ("id", "note", "tag", "who")] == [9, "see file", "staged", "ana"]
    assert "labelled anomaly" in hilad("explain claims.hilad 9")


def test_copies_are_answered_at_once_and_the_rows_run_out(hilad):
    Path("t.csv").write_text("a,b\n1,2\n1,2\n5,6\n1,2\n")
    hilad("start t.csv")
    assert hilad.json("explain t.hilad 1")["copies"] == 2
    assert hilad.json("label t.hilad 1 nominal --copies")["ids"] == [1, 0, 3]
    hilad("skip t.hilad 2")
    assert hilad.json("next t.hilad") == []
    assert "No row is left" in hilad("next t.hilad")


def test_an_exported_model_scores_as_the_command_does(hilad, started):
    hilad("label claims.hilad 3 anomaly")
    assert hilad.json("export claims.hilad fraud.model")["models"] == 1
    scores = [row["score"] for row in hilad.json("score claims.hilad claims.csv")]
    assert Model.load("fraud.model").score("claims.csv").tolist() == scores


def test_answering_and_status_fit_no_model(hilad, started, monkeypatch):
    monkeypatch.setattr(
        "hilad.session.learner_cache.LearnerCache.learner", lambda *_: pytest.fail("fitted")
    )
    for line in ("label {} 1 anomaly --copies", "skip {} 2", "undo {}", "status {}"):
        hilad(line.format("claims.hilad"))


def test_without_an_anomaly_rules_says_why(hilad, started):
    assert "no row is labelled an anomaly" in hilad("rules claims.hilad")
    result = hilad.run("rules claims.hilad --json")
    assert json.loads(result.stdout) == []
    assert "no row is labelled an anomaly" in result.stderr
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data AS SELECT 1")
    assert not database.execute(hilad("rules claims.hilad --sql")).fetchall()


def test_exported_sql_selects_the_rows_of_the_rules(hilad):
    rows = [(i, i % 7, 900 + i if i % 25 == 0 else i % 40) for i in range(200)]
    Path("t.csv").write_text("id,a,b\n" + "".join(f"{i},{a},{b}\n" for i, a, b in rows))
    hilad("start t.csv")
    hilad("label t.hilad 0 25 50 100 anomaly 1 2 39 79 nominal")
    assert hilad.json("export t.hilad rules.sql --table 'my \"t\"'")["rules"] >= 1
    database = sqlite3.connect(":memory:")
    database.execute('CREATE TABLE "my ""t""" (id, a, b)')
    database.executemany('INSERT INTO "my ""t""" VALUES (?, ?, ?)', rows)
    selected = {row[0] for row in database.execute(Path("rules.sql").read_text())}
    with Session.open("t.hilad") as session:
        rules = session.rules()
    assert selected == {i for rule in rules for i in rule.matches("t.csv").nonzero()[0]} != set()
    assert str(rules[0]) in hilad("rules t.hilad")


def test_export_has_verdicts_beside_the_cells(hilad, started, claims):
    hilad("label claims.hilad 7 anomaly 3 nominal --note '=cmd()'")
    source, exported = records(claims.read_text()), records(hilad("export claims.hilad -"))
    assert [{name: row[name] for name in source[0]} for row in exported] == source
    assert (exported[7]["verdict"], exported[7]["note"]) == ("anomaly", "'=cmd()")
    assert exported[8]["verdict"] == ""
    hilad("export claims.hilad out.parquet --rows labelled")
    table = parquet.read_table("out.parquet")
    assert table["row_id"].to_pylist() == [7, 3]
    assert table.schema.field("amount").type == pa.float64()
    assert hilad.json("export claims.hilad out.parquet --rows unlabelled")["rows"] == 298


def test_our_columns_give_way_to_the_tables(hilad):
    Path("t.csv").write_text("Score,verdict\n1,x\n2,y\n9,x\n")
    hilad("start t.csv")
    hilad("label t.hilad 2 anomaly")
    [row] = records(hilad("export t.hilad - --rows anomalies"))
    assert (row["Score"], row["verdict"], row["hilad_verdict"]) == ("9", "x", "anomaly")


def test_outputs_never_replace_a_session_or_a_source(hilad, started, claims):
    before = claims.read_bytes(), started.read_bytes()
    Path("link.csv").symlink_to(claims)
    Path("session.sql").symlink_to(started)
    for name in ("claims.csv", "link.csv", "claims.hilad", "session.sql"):
        assert "never overwritten" in hilad.error(f"export claims.hilad {name}")
    assert (claims.read_bytes(), started.read_bytes()) == before
    claims.rename("moved.csv")
    assert "never overwritten" in hilad.error("export claims.hilad moved.csv")


def test_add_takes_next_weeks_file_once(hilad, started, demo_rows):
    hilad("label claims.hilad 5 anomaly")
    write_table(demo_rows.slice(300, 100), "later.parquet")
    added = hilad.json("add claims.hilad later.parquet")
    assert (added["added"], added["first_id"], added["rows"]) == (100, 300, 400)
    assert "Added 0 rows" in hilad("add claims.hilad later.parquet")
    assert hilad.json("add claims.hilad later.parquet --all")["rows"] == 500
    assert hilad.json("status claims.hilad")["anomalies"] == 1


def test_labels_come_from_a_column_which_is_not_learned_from(hilad):
    Path("t.csv").write_text("a,fraud\n1,no\n2,\n90,yes\n3,\n")
    started = hilad.json("start t.csv --label-column fraud")
    assert [column["learned"] for column in started["columns"]] == [True, False]
    labels = hilad.json("status t.hilad")["labels"]
    assert {label["id"]: label["anomaly"] for label in labels} == {0: False, 2: True}
    hilad("start t.csv --session leaky.hilad")
    assert "gives the verdicts away" in hilad.run("import leaky.hilad --label-column fraud").stderr


def test_an_export_imports_into_a_session_of_the_same_rows_in_another_order(
    hilad, started, demo_rows
):
    hilad("label claims.hilad 7 anomaly 3 nominal")
    hilad("export claims.hilad done.csv")
    write_table(demo_rows.take(list(range(299, -1, -1))), "turned.csv")
    assert "matched by claim_id" in hilad("start turned.csv --labels done.csv")
    labels = hilad.json("status turned.hilad")["labels"]
    assert {label["id"]: label["anomaly"] for label in labels} == {292: True, 296: False}
    assert "other cells" in hilad.error("import turned.hilad done.csv --id-column row_id")
    assert hilad.json("import claims.hilad done.csv --id-column row_id")["unchanged"] == 2


@pytest.mark.parametrize("name", ["done.csv", "done.parquet"])
def test_an_export_comes_back_whole(hilad, started, name):
    hilad("""label claims.hilad 3 anomaly --note '=1, "two"\nlines' --tag 007 --who ana""")
    hilad("label claims.hilad 7 nominal --note n/a --who bo")
    hilad(f"export claims.hilad --out {name}")
    hilad("start claims.csv --session imported.hilad")
    hilad(f"import imported.hilad {name}")
    hilad(f"start claims.csv --session beside.hilad --labels {name}")
    columns = hilad.json(f"start {name} --label-column verdict")["columns"]
    assert not any(column["learned"] for column in columns[:7])

    def labels(session):
        return [
            label | {"action": 0, "how": None, "covered_by": None}
            for label in hilad.json(f"status {session}.hilad")["labels"]
        ]

    assert labels("imported") == labels("beside") == labels("done") == labels("claims")


def test_cells_stay_inert_in_the_terminal(hilad):
    live = "\x1b]0;x\x07[bold]\x9b2J\u202e"
    Path("t.csv").write_text(f"a,k{live}\n1,p\n2,p\n90,{live}\n3,p\n")
    shown = hilad("start t.csv") + hilad("explain t.hilad 2")
    shown += hilad(f"label t.hilad 2 anomaly --tag '{live}'") + hilad("status t.hilad")
    shown += hilad("rules t.hilad") + hilad("explain t.hilad 2 --json")
    shown += hilad.error(f"next '{live}'")
    assert shown.replace("\n", "").isprintable()
    assert r"\x1b]0;x\x07[bold]\x9b2J\u202e" in shown


def test_a_folder_of_parquet_files_is_scanned(hilad, demo_rows):
    Path("events").mkdir()
    for part in range(2):
        write_table(demo_rows.slice(200 * part, 200), f"events/{part}.parquet")
    assert "2 Parquet files" in hilad("start events")
    hilad("label events.hilad 203 anomaly")
    write_table(demo_rows.slice(400, 200), "events/2.parquet")
    assert "hilad rescan" in hilad.error("add events.hilad events/2.parquet")
    assert hilad.json("rescan events.hilad events")["rows"] == 600
    [row] = records(hilad("export events.hilad - --rows anomalies"))
    assert (Path(row["source_file"]).name, row["source_row"]) == ("1.parquet", "3")
    assert "never overwritten" in hilad.error("export events.hilad events/0.parquet")


def test_rows_that_wait_for_a_window_are_told_and_can_be_flushed(hilad, claims):
    assert "hilad flush claims.hilad" in hilad("start claims.csv --window 1000")
    assert "300 rows" in hilad("next claims.hilad")
    assert hilad.json("flush claims.hilad")["flushed"] == 300
    assert hilad.json("next claims.hilad")


def test_a_card_names_telling_words_and_cuts_an_embedding_short(hilad, tmp_path):
    from pyarrow import parquet, table

    notes = [f"paid by card at till {n} as usual" for n in range(299)] + ["paid by bribe at till"]
    vectors = [[n / 7 + place for place in range(100)] for n in range(300)]
    parquet.write_table(table({"note": notes, "vector": vectors}), tmp_path / "notes.parquet")
    hilad("start notes.parquet")
    shown = hilad("explain notes.hilad 299")
    assert "Telling words in note: bribe" in shown and len(shown.splitlines()[-1]) < 220


def test_start_names_the_command_that_leaves_a_column_out(hilad, claims):
    [advice] = re.findall(r"hilad (columns .*)", hilad("start claims.csv"))
    columns = hilad.json(advice.replace("COLUMN", "region"))["columns"]
    assert not next(column["learned"] for column in columns if column["name"] == "region")
