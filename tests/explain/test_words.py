import json

import hilad

USUAL = [f"the parcel {n} left {place}" for n in range(100) for place in ("home", "town", "port")]


def marked(session, row):
    cell = session.rows(row).row(0)["note"]
    return [cell[start:stop] for start, stop in session.explain(row).words.get("note", ())]


def test_rare_words_are_marked_by_character_in_the_cell_as_shown():
    session = hilad.Session({"note": [*USUAL, "  the 😀 cafe\u0301 left 東京都 ", None]})
    assert marked(session, 0) == marked(session, 301) == []
    assert marked(session, 300) == ["café", "東京都"]
    explanation = session.explain(300)
    assert "telling words in note: 'café', '東京都'" in str(explanation)
    assert json.loads(json.dumps(explanation.to_dict()))["words"] == {"note": [[6, 10], [16, 19]]}


def test_a_word_of_the_anomalies_is_marked_until_nominal_rows_have_it_too():
    session = hilad.Session(
        {"note": [f"the parcel {n} left broken" for n in range(10, 22)] + USUAL}
    )
    assert marked(session, 0) == []
    session.label([1, 2, 3], anomaly=True)
    assert marked(session, 0) == ["broken"] and marked(session, 20) == []
    session.label([4, 5, 6], anomaly=False)
    assert marked(session, 0) == []
