"""Episodes and incidents on the command line."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def readings(tmp_path):
    load, event = np.random.default_rng(0).normal(50, 1, 1500), np.full(1500, None)
    load[900:920], event[900:920] = load[900:920] + 12, "outage"
    at = pd.date_range("2024-01-01", periods=1500, freq="5min")
    frame = pd.DataFrame({"at": at, "load": load, "event": event, "label": pd.notna(event)})
    frame.to_csv(tmp_path / "load.csv", index=False)


def test_next_tells_of_the_episode_and_label_covers_it(hilad):
    hilad("start load.csv --ignore event --ignore label")
    [card] = hilad.json("next load.hilad")
    episode = card["episode"]
    assert episode["ids"] == list(range(900, 920))
    assert (episode["first"], episode["last"]) == (900, 919)
    assert episode["start"].startswith("2024-01-04") and "03:00" in episode["start"]
    assert "20 readings, from row 900" in hilad(f"explain load.hilad {card['id']}")
    done = hilad.json(f"label load.hilad {card['id']} anomaly 5 nominal --episode")
    assert (sorted(done["anomaly"]), done["nominal"]) == (episode["ids"], [5])
    assert hilad.json("status load.hilad")["answers"] == 2


def test_evaluate_reports_the_incident_area(hilad):
    line = "evaluate load.csv --incident event --budget 3"
    assert "incident area" in hilad(line)
    [run] = hilad.json(f"{line} --time at")
    assert (run["incidents"], run["incident_area"], run["settings"]["time"]) == (1, 100, "at")
    assert hilad.json(f"{line} --no-context")[0]["queried"] != run["queried"]
    assert "no column 'host'" in hilad.error(f"{line} --entity host")
    assert "has no incidents" in hilad.error("evaluate demo --incident event")
