import numpy as np
import pandas as pd
import pytest

from hilad import Session

ROWS = 3000


@pytest.fixture(scope="session")
def payments():
    """A frame, and its truth: 90 rows that stand out in `x`, and 30 that nothing shows."""
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(
        {
            "ref": [f"P-{7 * row:05}" for row in range(ROWS)],
            "x": rng.normal(size=ROWS),
            "y": rng.normal(size=ROWS),
            "amount": rng.lognormal(4, 1, ROWS).round(2),
            "region": rng.choice(["North", "South", "East"], ROWS),
        }
    )
    odd = rng.choice(ROWS, 120, replace=False)
    frame.loc[odd[:90], "x"] += 6
    return frame, np.isin(np.arange(ROWS), odd)


@pytest.fixture(params=["batch", "stream", "scan"])
def in_each_mode(request, payments, tmp_path):
    """Makes a session of the payments, with a file."""

    def started(**settings):
        source, mode = payments[0], {"stream": {"window": 500}}.get(request.param, {})
        if request.param == "scan":
            source.to_parquet(source := tmp_path / "payments.parquet", row_group_size=700)
            mode = {"scan": True, "candidates": 64}
        return Session(source, path=tmp_path / "s.hilad", **mode, **settings)

    return started


@pytest.fixture
def answer(payments):
    def answer(session, count, **asking):
        asked = []
        for _ in range(count):
            asked += (ids := session.next(**asking))
            session.label(ids, payments[1][ids].tolist())
        return asked

    return answer
