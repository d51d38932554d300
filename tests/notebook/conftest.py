import os
from importlib import import_module

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def needs():
    def needs(module):
        try:
            return import_module(module)
        except ImportError:
            give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            give_up(f"install {module}, as the extra `test` does, to run the tests in Jupyter")

    return needs


@pytest.fixture(scope="session")
def payments():
    """Makes frames in which each row has an amount of its own, and the eighth is vast."""

    def payments(rows=60, first=0):
        rng = np.random.default_rng(first)
        amounts = rng.normal(100, 10, rows)
        amounts[7:8] = 9e6 + first
        refs = [f"P-{row:04}" for row in range(first, first + rows)]
        shops = rng.choice(["north", "south"], rows)
        return pd.DataFrame({"ref": refs, "amount": amounts, "shop": shops})

    return payments
