import hilad as library


def test_next_shows_the_card_and_explain_lists_a_reasons_rows(hilad, started):
    [card] = hilad.json("next claims.hilad")
    row, reason = card["id"], card["reasons"][0]
    assert f"1. {reason['text']}" in hilad("next claims.hilad") and card["why"] is None
    page = hilad.json(f"explain claims.hilad {row} --reason 1")
    assert (page["total"], page["columns"][0]) == (reason["count"], reason["column"])
    assert "--offset 60 goes on" in hilad(f"explain claims.hilad {row} --reason 1 --offset 10")
    assert "reason" in hilad.error(f"explain claims.hilad {row} --reason 9")


def test_a_plain_row_says_so_and_keeps_its_one_reason_for_scripts(hilad, started):
    with library.Session.open(started) as session:
        row = next(row for row in range(300) if session.explain(row).why)
    card = hilad.json(f"explain claims.hilad {row}")
    assert card["why"] in hilad(f"explain claims.hilad {row}")
    assert [reason["strength"] < 2 for reason in card["reasons"]] == [True]


def test_next_keeps_to_a_condition(hilad, started):
    cards = hilad.json("next claims.hilad -n 3 --where 'amount < 500'")
    assert [card["row"]["amount"] < 500 for card in cards] == [True] * 3
