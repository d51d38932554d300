import gzip

import numpy as np
import pytest
from typer.testing import CliRunner

from hilad.cli import app
from hilad.evaluation.facts import paper_sets


@pytest.fixture(scope="session")
def blobs():
    """600 rows, of which 30 lie apart in two columns."""
    rng = np.random.default_rng(0)
    x, truth = rng.standard_normal((600, 4)), rng.permutation(600) < 30
    x[truth, :2] += 2.5
    return x, truth


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, with no data folder named."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HILAD_DATA", raising=False)
    return tmp_path


@pytest.fixture
def run(here):
    return lambda line: CliRunner().invoke(app, line.split())


@pytest.fixture(scope="session")
def stand_in():
    """The two files of a paper set, with its counts but with synthetic rows."""

    def files(name="yeast"):
        facts, rng = paper_sets()[name], np.random.default_rng(1)
        x = rng.standard_normal((facts.rows, facts.features)).round(3)
        truth = rng.permutation(facts.rows) < facts.anomalies
        x[truth, :2] += 3
        words = np.where(truth, "anomaly", "nominal")
        rows = [",".join(["label", *(f"v{i}" for i in range(facts.features))])]
        rows += [",".join([word, *map(str, row)]) for word, row in zip(words, x, strict=True)]
        classes = ["truth,class"]
        classes += [f"{word},{word}{row[2] > 0}" for word, row in zip(words, x, strict=True)]
        return {
            f"{facts.stem}_1.csv": "\n".join(rows).encode(),
            f"{facts.stem}_1_orig_labels.csv.gz": gzip.compress("\n".join(classes).encode()),
        }

    return files


@pytest.fixture
def paper_dir(here, stand_in):
    (folder := here / "data").mkdir()
    for name, content in stand_in().items():
        (folder / name).write_bytes(content)
    return folder
