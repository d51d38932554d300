"""Made-up logins, with attacks that are odd only for the user whom they hit."""

from functools import partial

import numpy as np
import pyarrow as pa

from hilad.compute import Bools
from hilad.table.times import DAY

USERS, ROWS, DAYS, ATTACKS, COUNTRIES = 400, 40_000, 60, 120, 10


def _logins(attack: str, seed: int) -> tuple[pa.Table, Bools]:
    rng = np.random.default_rng(seed)
    activity = rng.pareto(2, USERS) + 0.2
    user = rng.choice(USERS, ROWS, p=activity / activity.sum())
    country = rng.integers(COUNTRIES, size=USERS)[user] + (rng.random(ROWS) < 0.002)
    hour = rng.uniform(0, 24, USERS)[user] + rng.normal(0, 2, ROWS)
    at = rng.integers(DAYS, size=ROWS) * DAY + (hour * 3600).astype(np.int64)
    address, passed = user * 100 + rng.geometric(0.6, ROWS), rng.random(ROWS) < 0.95
    hit = np.arange(ROWS) < ATTACKS
    if attack == "abroad":
        country[hit] += rng.integers(2, COUNTRIES, ATTACKS)
        address[hit] = rng.integers(100 * USERS, size=ATTACKS)
    elif attack == "off hours":
        at[hit] += DAY // 2
    else:  # ten guesses at a password
        first = np.arange(ATTACKS) // 10 * 10
        for cells in (user, country, address, at):
            cells[hit] = cells[first]
        at[hit] += rng.integers(120, size=ATTACKS)
        passed[hit] = rng.random(ATTACKS) < 0.3
    columns = {
        "ts": at + 1_700_000_000,
        "user": np.char.add("u", user.astype(str)),
        "src_ip": [f"10.0.{number // 250}.{number % 250}" for number in address],
        "country": np.char.add("c", (country % COUNTRIES).astype(str)),
        "passed": passed,
    }
    order = np.argsort(at, kind="stable")
    return pa.table(columns).take(order), hit[order]


TABLES = {f"logins, {kind}": partial(_logins, kind) for kind in ("abroad", "off hours", "guessed")}
