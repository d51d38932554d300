import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hilad
from hilad import archive
from hilad.model.file import sealed

RNG = np.random.default_rng(0)
AT = pd.date_range("2025-01-01", periods=600, freq="h")
CARDS = RNG.integers(20, size=600)
WORDS = np.array([a + b + c for a in "bdgkl" for b in ("an", "ir", "os") for c in "etumy"])
NUMBERS = pd.DataFrame(RNG.normal(size=(600, 3)), columns=["a", "b", "c"])
PAYMENTS = pd.DataFrame(
    {
        "at": AT + pd.to_timedelta(RNG.integers(3600, size=600), unit="s"),
        "card": [f"card-{card}" for card in CARDS],
        "shop": [f"shop-{shop}" for shop in CARDS // 2 + RNG.integers(2, size=600)],
        "amount": 1.3**CARDS * RNG.lognormal(0, 0.2, 600),
    }
)
TEXTS = pd.DataFrame(
    {
        "message": [" ".join(RNG.choice(WORDS, 8)) for _ in range(600)],
        "vector": RNG.normal(size=(600, 80)).tolist(),
    }
)
CASES = {
    "payments": (PAYMENTS, {"entity": "card"}),
    "stream": (PAYMENTS, {"entity": "card", "window": 300}),
    "series": (NUMBERS.assign(at=AT), {}),
    "texts": (TEXTS, {}),
    "trees": (NUMBERS, {"method": "hilad"}),
    "loda": (NUMBERS, {"method": "hilad", "ensemble": "loda"}),
    "precomputed": (NUMBERS, {"method": "hilad", "ensemble": "precomputed"}),
    "online": (NUMBERS, {"method": "online"}),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder of models, each beside some rows for it; and the sessions."""
    folder, sessions = tmp_path_factory.mktemp("models"), {}
    for name, (table, settings) in CASES.items():
        session = sessions[name] = hilad.Session(table, **settings)
        session.label(session.next(2), [True, False], note="a private remark", who="a private name")
        session.model().save(folder / f"{name}.model")
        table[-40:].to_parquet(folder / f"{name}.parquet")
    return folder, sessions


@pytest.mark.parametrize("name", CASES)
def test_a_loaded_model_scores_as_its_session(saved, name):
    (folder, sessions), table = saved, CASES[name][0]
    model, session = hilad.Model.load(folder / f"{name}.model"), sessions[name]
    assert np.array_equal(model.score(table), session.score(table))
    if name != "stream":
        assert np.array_equal(model.score(table), session.scores())
        unlabelled = ~np.isin(session.ids, [verdict.id for verdict in session.labels])
        assert np.allclose(
            model.probability(table)[unlabelled], session.probabilities()[unlabelled]
        )


def test_a_flipped_bit_or_a_cut_anywhere_is_damage(saved, tmp_path):
    whole, path = (saved[0] / "payments.model").read_bytes(), tmp_path / "m.model"
    for at in [*range(80), *RNG.integers(len(whole), size=40), len(whole) - 1]:
        for harmed in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(harmed)
            with pytest.raises(hilad.HiladError, match="is damaged"):
                hilad.Model.load(path)


@pytest.mark.parametrize(("step", "mend"), [(1, "older hilad.*export"), (-1, "newer.*upgrade")])
def test_a_file_of_another_model_version_is_refused(saved, monkeypatch, step, mend):
    monkeypatch.setattr(archive, "MODEL_VERSION", archive.MODEL_VERSION + step)
    with pytest.raises(hilad.HiladError, match=mend):
        hilad.Model.load(saved[0] / "trees.model")


def test_an_archive_of_something_else_is_no_model(saved, tmp_path):
    for value in (None, saved[1]["trees"].table):
        (path := tmp_path / "m.model").write_bytes(sealed(archive.dumps(value)))
        with pytest.raises(hilad.HiladError, match="is damaged"):
            hilad.Model.load(path)


def test_wrong_shapes_and_indices_under_a_right_checksum_crash_nothing(saved):
    command = [sys.executable, Path(__file__).with_name("forgeries.py"), saved[0], "60"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    refused = [int(line.split()[2]) for line in done.stdout.splitlines()]
    assert len(refused) == len(CASES) and min(refused) > 0


def test_what_a_file_reveals(saved):
    payments, texts = ((saved[0] / f"{name}.model").read_bytes() for name in ("payments", "texts"))
    assert b"shop-3" in payments and all(x.tobytes() in payments for x in PAYMENTS.amount.values)
    assert b"private" not in payments and WORDS[0].encode() + b" " not in texts


def test_saving_replaces_nothing_but_a_model(saved, tmp_path):
    (path := tmp_path / "rows.csv").write_text("a\n1\n")
    with pytest.raises(hilad.HiladError, match="not overwritten"):
        saved[1]["trees"].model().save(path)
    assert path.read_text() == "a\n1\n"
