import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet


class Lake:
    """A table with two families of anomaly, written as three Parquet files."""

    def __init__(self, folder, rows=6000):
        rng = np.random.default_rng(0)
        x = rng.standard_normal((rows, 5))
        self.truth = rng.random(rows) < 0.02
        odd = np.flatnonzero(self.truth)
        x[odd, odd % 2] += 3.5
        x[odd, 2 + odd % 2] -= 2
        columns = {f"c{number}": column for number, column in enumerate(x.T)}
        self.table = pa.table(columns | {"shop": rng.choice(["north", "south", "web"], rows)})
        self.folder = folder
        self.write(folder, [0, 1000, 3500, rows])

    def write(self, folder, edges, group=700):
        folder.mkdir()
        for number in range(len(edges) - 1):
            part = self.table.slice(edges[number], edges[number + 1] - edges[number])
            parquet.write_table(part, folder / f"part-{number + 8}.parquet", row_group_size=group)
        return folder

    def review(self, session, labels):
        asked = []
        for _ in range(labels):
            asked += session.next()
            session.label(asked[-1], self.truth[asked[-1]])
        return asked


@pytest.fixture
def lake(tmp_path, monkeypatch):
    monkeypatch.setattr("hilad.io.parts.PARTITION_ROWS", (500, 500))
    return Lake(tmp_path / "lake")
