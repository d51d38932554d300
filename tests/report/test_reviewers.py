import io
import re

import numpy as np

import hilad


def text_of(session):
    hilad.write_report(session, stream := io.StringIO())
    return " ".join(re.sub("<[^>]*>", " ", stream.getvalue()).split())


def test_the_report_gives_agreement_and_open_disagreements():
    session = hilad.Session(np.random.default_rng(0).normal(size=(100, 2)))
    session.label(range(10), [True] * 5 + [False] * 5, who="A")
    assert not re.search("Agreement between|Open disagreements", text_of(session))
    second = [True] * 4 + [False] * 4 + [True] * 2
    session.label(range(10), second, who="B", blind=range(10), note="<b>sure")
    session.team.settle(9, False, who="A")
    text = text_of(session)
    assert "7 of 10 (70%). Cohen&#x27;s kappa is 0.40" in text
    assert "Anomaly 4 1 Nominal 2 3" in text
    assert re.search(
        "Not settled: 2 disagreements.* 4 anomaly A .* nominal B .*&lt;b&gt;sure", text
    )
