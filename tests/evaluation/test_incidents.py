"""Evaluation by incident."""

import numpy as np
import pandas as pd
import pytest

import hilad
from hilad.errors import InputError, SettingsError
from hilad.evaluation.plots import discovery_figure
from hilad.evaluation.summary import summarise


@pytest.fixture
def frame():
    load, incident = np.random.default_rng(0).normal(50, 1, 2000), np.full(2000, None)
    load[900:940], incident[900:940] = load[900:940] + 12, "shift"
    load[1500], incident[1500] = 70, "spike"
    incident[300] = "invisible"
    at = pd.date_range("2024-01-01", periods=2000, freq="5min")
    return pd.DataFrame({"at": at, "load": load, "event": incident, "label": pd.notna(incident)})


def test_an_incident_counts_once(frame):
    run = hilad.evaluate(frame, "label", budget=4, incident="event")
    assert (run.anomalies, run.incidents) == (42, 3)
    assert run.area == run.incident_area == pytest.approx(100 * (1 + 2 + 2 + 2) / (1 + 2 + 3 + 3))
    alone = hilad.evaluate(frame, "label", budget=4, incident="event", context=False)
    assert alone.settings["context"] is False and alone.queried != run.queried


def test_the_figure_says_that_it_counts_incidents(frame):
    run = hilad.evaluate(frame, "label", "unsupervised", budget=4, incident="event")
    assert b"Incidents found (%)" in discovery_figure(summarise([run]), ["svg"])["svg"]


def test_the_column_is_never_learned_from(frame):
    named = hilad.evaluate(frame, "label", budget=8, incident="event")
    given = hilad.evaluate(frame.drop(columns="event"), "label", budget=8, incident=frame["event"])
    assert named == given
    with pytest.raises(SettingsError, match="'event' is ignored"):
        hilad.evaluate(frame, "label", incident="event", entity="event")
    with pytest.raises(InputError, match="did you mean 'event'"):
        hilad.evaluate(frame, "label", incident="events")
