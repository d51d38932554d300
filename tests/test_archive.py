import json
import pickle
import zlib

import numpy as np
import pandas as pd
import pytest

import hilad
from hilad import archive
from hilad.ensembles.registry import ENSEMBLES
from hilad.learners.registry import METHODS

X = np.random.default_rng(0).normal(size=(300, 3))
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(
    shop=["north", "south", "web"] * 100, at=pd.date_range("2025-01-01", periods=300, freq="5h")
)


def test_plain_values_come_back_with_their_types_and_sharing():
    shared = np.arange(6, dtype=np.float32).reshape(2, 3)
    value = [
        {None: (1, 2.5), 3: frozenset("a")},
        np.float32(0.1),
        2**70,
        range(1, 4),
        b"\0",
        -np.inf,
    ]
    *loaded, one, other = archive.loads(archive.dumps([*value, shared, shared]))
    assert repr(loaded) == repr(value)
    assert one is other and one.flags.writeable and repr(one) == repr(shared)


def test_an_archive_holds_no_code_and_names_none():
    with pytest.raises(archive.ArchiveError):
        archive.dumps([print])
    head = json.dumps(["object", "Popen", ["dict", ["list", []], ["list", []]]]).encode()
    with pytest.raises(archive.ArchiveError):
        archive.loads(len(head).to_bytes(8) + head)


CHOICES = [{"method": method} for method in METHODS]
CHOICES += [{"method": "hilad", "ensemble": name} for name in ENSEMBLES if name != "precomputed"]


@pytest.mark.parametrize("choice", CHOICES, ids=lambda choice: "-".join(choice.values()))
def test_a_model_that_is_saved_or_pickled_scores_as_its_session_did(choice, tmp_path):
    session = hilad.Session(FRAME, labels={1: True, 2: False}, **choice)
    later = FRAME[:50].assign(a=[1e9, *X[1:50, 1]])
    expected, model = session.score(later), session.model()
    session.label(session.next(), True)
    model.save(tmp_path / "m.model")
    later.to_csv(tmp_path / "later.csv", index=False)
    for copy in (model, hilad.Model.load(tmp_path / "m.model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.score(tmp_path / "later.csv"), expected)


def test_what_is_archived_changes_only_with_the_model_version(tmp_path, monkeypatch):
    shapes, attributes = set(), archive._attributes

    def noting(value):
        shapes.add((type(value).__name__, *sorted(found := attributes(value))))
        return found

    monkeypatch.setattr(archive, "_attributes", noting)
    for number, method in enumerate(["bayes", "hilad", "online"]):
        hilad.Session(FRAME, method=method, window=100, path=tmp_path / f"{number}.hilad").close()
    digest = zlib.crc32(repr(sorted(shapes)).encode())
    assert (archive.MODEL_VERSION, digest) == (2, 2654217869), (
        "raise the version, and note both here"
    )
