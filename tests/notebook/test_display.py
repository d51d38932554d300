import re
from html.parser import HTMLParser

import numpy as np
import pytest

import hilad
from hilad.session.memory import Memory

MARKUP = "<img src=x> $a$ & \u202e"


class Shown(HTMLParser):
    def __init__(self, value):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(value._repr_html_())
        self.text = re.sub(" +", " ", " ".join(self.texts))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        if self.lasttag != "style":
            self.texts.append(text)


@pytest.fixture(scope="module")
def session(payments):
    frame = payments(300)
    frame.loc[:5, "shop"] = MARKUP
    session = hilad.Session(frame.rename(columns={"shop": f"shop {MARKUP}"}))
    session.label(range(12), [True] * 6 + [False] * 6, note="private", tag="private")
    return session


def test_users_text_stays_text(session):
    rules = session.rules()
    for value in (session.explain(0), rules, rules[0]):
        shown = Shown(value)
        assert "shop <img src=x> $a$ & \\u202e" in shown.text
        assert "img" not in shown.tags


def test_an_explanation_and_rules_say_what_their_objects_do(session):
    explanation, rules = session.explain(7), session.rules()
    text = Shown(explanation).text
    assert all(f"{r.column} {r.shown} {r.typical}" in text for r in explanation.reasons[:1])
    assert all(f"{row.id} (" in text for row in explanation.similar)
    assert Shown(rules).text.endswith(" 6 0 0")
    assert rules == list(rules)


def test_a_session_shows_counts_alone_and_fits_nothing(session, monkeypatch):
    monkeypatch.setattr(Memory, "learner", property(lambda _: pytest.fail("it fitted a model")))
    shown = Shown(session)
    assert "Rows 300 Anomalies 6 Nominal 6" in shown.text
    assert "svg" in shown.tags
    assert not re.search("private|img|P-0", shown.text)


def test_a_stream_displays_from_before_its_first_row(payments):
    session = hilad.Session(window=50, value="amount")
    assert "No rows have arrived yet" in Shown(session).text
    assert "No rules" in Shown(session.rules()).text
    session.add(payments(10))
    assert "Rows 10 Held 0 In the open window 10" in Shown(session).text


def test_a_closed_session_leaves_its_display_to_repr(payments, tmp_path):
    with hilad.Session(payments(), path=tmp_path / "a&b.hilad") as session:
        assert "saved in a&b.hilad" in Shown(session).text
        assert str(tmp_path) not in session._repr_html_()
    assert session._repr_html_() is None


def test_an_audit_displays_its_interval(payments):
    session = hilad.Session(payments())
    session.label(session.audit(20), [True] * 2 + [False] * 18)
    left = session.remaining()
    assert f"confidence {left.low} to {left.high} Rows drawn 20" in Shown(left).text
    assert str(left) in Shown(session).text


def test_an_evaluation_counts_the_queries_that_were_made(payments):
    run = hilad.evaluate(payments(30), np.arange(30) % 10 == 7, budget=50)
    assert "Queries 30 Anomalies found 3 of 3 Discovery rate 100.0%" in Shown(run).text
