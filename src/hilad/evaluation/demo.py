"""A synthetic table of motor insurance claims. No row describes a real person or event."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hilad.compute import Bools, Ints, generator
from hilad.table import arrow

ROWS = 5000
POLICIES = 2600
REPEATED = 12  # claims that were entered twice
YEAR_START = np.datetime64("2025-01-01T00:00:00")

Claims = dict[str, NDArray[Any]]


class ClaimType(NamedTuple):
    share: float
    amount: float  # the median
    police: float  # how often there is a police report
    injuries: float  # their mean number
    stories: tuple[str, ...]


CLAIM_TYPES = {
    "collision": ClaimType(
        0.5, 2400, 0.45, 0.25, ("Hit from behind", "Side impact", "Reversed into a post")
    ),
    "glass": ClaimType(0.22, 380, 0.02, 0, ("Windscreen cracked", "Side window broken")),
    "weather": ClaimType(0.12, 1500, 0.03, 0, ("Hail dents on the roof", "Hit by a branch")),
    "vandalism": ClaimType(0.1, 900, 0.7, 0, ("Paint scratched", "Mirror torn off")),
    "theft": ClaimType(0.06, 4200, 0.97, 0, ("Wheels taken", "Broken into, parts taken")),
}
PLACES = (
    "outside the home",
    "near the station",
    "on the ring road",
    "in a supermarket car park",
    "close to the office",
    "on a country lane",
    "by the school",
)
SEQUELS = (
    "photos attached",
    "no witnesses",
    "a neighbour saw it",
    "the car was towed",
    "still drivable",
    "estimate to follow",
    "a hire car is needed",
)
REGIONS = {"north": 0.24, "south": 0.3, "east": 0.2, "west": 0.25, "islands": 0.01}
CHANNELS = {"app": 0.35, "web": 0.25, "phone": 0.28, "broker": 0.12}
GARAGES = {"approved": 0.62, "dealer": 0.22, "independent": 0.16}
# The share of empty cells in an ordinary claim.
GAPS = {"driver_age": 0.03, "annual_mileage": 0.12, "garage": 0.05}


class Demo(NamedTuple):
    table: pa.Table
    truth: Bools
    kind: list[str]
    """Per row: the kind of anomaly, the kind of harmless oddity, or "ordinary"."""


def demo_table(seed: int = 0) -> Demo:
    """A year of claims in time order, with four kinds of fraud and four harmless oddities."""
    rng = generator(seed, "demo")
    claims = _ordinary(rng, ROWS - REPEATED)
    kind = np.full(ROWS - REPEATED, "ordinary", object)
    for name, (count, claim_type, plant) in (FRAUDS | ODDITIES).items():
        fitting = (kind == "ordinary") & (claims["claim_type"] == claim_type)
        rows = rng.choice(np.flatnonzero(fitting), count, replace=False)
        kind[rows] = name
        for column, values in plant(rng, claims, rows).items():
            claims[column][rows] = values
    odd = np.flatnonzero(kind != "ordinary")
    rows = np.concatenate([np.arange(len(kind)), rng.choice(odd, REPEATED, replace=False)])
    rows = rows[np.argsort(claims["filed_at"][rows], kind="stable")]
    columns = {"claim_id": np.array([f"C-{100_001 + row}" for row in range(ROWS)], object)}
    columns |= {name: values[rows] for name, values in claims.items()}
    table = pa.Table.from_arrays([_cells(*column) for column in columns.items()], list(columns))
    return Demo(table, np.isin(kind[rows], list(FRAUDS)), kind[rows].tolist())


def _ordinary(rng: np.random.Generator, count: int) -> Claims:
    policy = rng.integers(POLICIES, size=count)
    vehicle_age = rng.gamma(3, 2.3, POLICIES).round()[policy]
    value = rng.lognormal(np.log(31_000), 0.3, POLICIES)[policy] * 0.9**vehicle_age
    claim_type = _draw(rng, {name: each.share for name, each in CLAIM_TYPES.items()}, count)
    types = [CLAIM_TYPES[name] for name in claim_type]
    amount = rng.lognormal(np.log([each.amount for each in types]), 0.5) * (value / 16_000) ** 0.3
    day = rng.integers(365, size=count)
    second = day * 86_400 + (rng.normal(13.5, 3.4, count) % 24 * 3600).astype(np.int64)
    claims: Claims = {
        "policy_id": np.array([f"P-{20_001 + number}" for number in policy], object),
        "filed_at": YEAR_START + second.astype("timedelta64[s]"),
        "claim_type": claim_type,
        "amount": np.minimum(amount, 0.7 * value),
        "vehicle_value": value.round(-2),
        "vehicle_age": vehicle_age,
        "driver_age": (19 + rng.gamma(4, 6.2, POLICIES)).clip(max=84)[policy],
        "annual_mileage": rng.lognormal(np.log(9500), 0.35, POLICIES).round(-2)[policy],
        "policy_age_days": rng.gamma(1.8, 600, POLICIES)[policy] + day,
        "days_to_report": rng.exponential(3, count),
        "prior_claims": rng.poisson(0.6, POLICIES)[policy].astype(np.float64),
        "injuries": rng.poisson([each.injuries for each in types]).astype(np.float64),
        "police_report": rng.random(count) < [each.police for each in types],
        "region": _draw(rng, REGIONS, POLICIES)[policy],
        "channel": _draw(rng, CHANNELS, count),
        "garage": _draw(rng, GARAGES, count),
        "description": np.array([_story(rng, each) for each in types], object),
    }
    for column, share in GAPS.items():
        claims[column][rng.random(count) < share] = None
    return claims


def _draw(rng: np.random.Generator, shares: dict[str, float], count: int) -> NDArray[Any]:
    return rng.choice(np.array(list(shares), object), count, p=list(shares.values()))


def _story(rng: np.random.Generator, claim_type: ClaimType) -> str:
    what, where, sequel = (
        options[rng.integers(len(options))] for options in (claim_type.stories, PLACES, SEQUELS)
    )
    return f"{what} {where} at about {rng.integers(6, 23)}:{rng.integers(4) * 15:02}; {sequel}."


def _cells(name: str, values: NDArray[Any]) -> arrow.Cells:
    if values.dtype == object:
        return arrow.from_texts(values.tolist())
    if values.dtype != np.float64:
        return arrow.from_numpy(values)
    if name == "amount":
        return arrow.from_numpy(values.round(2))
    return arrow.from_numpy(np.nan_to_num(values).round().astype(np.int64), np.isnan(values))


class Planted(NamedTuple):
    rows: int
    claim_type: str
    cells: Callable[[np.random.Generator, Claims, Ints], dict[str, Any]]


_OF_THE_POLICY = ("policy_id", "vehicle_value", "vehicle_age", "driver_age", "region")

FRAUDS = {
    "inflated glass repair": Planted(
        36,
        "glass",
        lambda rng, claims, rows: {
            "amount": rng.uniform(2200, 5200, len(rows)),
            "garage": "independent",
        },
    ),
    "theft on a new policy": Planted(
        28,
        "theft",
        lambda rng, claims, rows: {
            "policy_id": [f"P-{30_001 + row}" for row in rows],
            "policy_age_days": rng.integers(2, 40, len(rows)),
            "amount": claims["vehicle_value"][rows] * rng.uniform(0.8, 1, len(rows)),
            "police_report": rng.random(len(rows)) < 0.4,
        },
    ),
    "staged collision": Planted(
        32,
        "collision",
        lambda rng, claims, rows: {
            "injuries": rng.integers(3, 6, len(rows)),
            "police_report": False,
            "days_to_report": rng.integers(8, 30, len(rows)),
            # Half of them come from one script.
            "description": [
                story.replace(
                    "; ", "; whiplash for all, the solicitor will call; " if n % 2 else "; "
                )
                for n, story in enumerate(claims["description"][rows])
            ],
        },
    ),
    "serial claimant": Planted(
        24,
        "vandalism",
        lambda rng, claims, rows: (
            # Four policies make all these claims, each just under a limit of 1,000.
            {name: claims[name][rows[np.arange(len(rows)) % 4]] for name in _OF_THE_POLICY}
            | {
                "prior_claims": rng.integers(4, 9, len(rows)),
                "amount": rng.uniform(940, 999, len(rows)),
                "police_report": False,
            }
        ),
    ),
}

ODDITIES = {
    "classic car": Planted(
        45,
        "collision",
        lambda rng, claims, rows: {
            "policy_id": [f"P-{40_001 + row}" for row in rows],
            "vehicle_age": rng.integers(32, 65, len(rows)),
            "vehicle_value": rng.uniform(45_000, 140_000, len(rows)).round(-2),
            "annual_mileage": rng.uniform(300, 2000, len(rows)).round(-2),
            "amount": rng.uniform(5000, 18_000, len(rows)),
            "channel": "broker",
        },
    ),
    "taxi": Planted(
        45,
        "collision",
        lambda rng, claims, rows: {
            "policy_id": [f"P-{50_001 + row}" for row in rows],
            "annual_mileage": rng.uniform(45_000, 90_000, len(rows)).round(-2),
            "prior_claims": rng.integers(2, 7, len(rows)),
        },
    ),
    "island storm": Planted(
        40,
        "weather",
        lambda rng, claims, rows: {
            "policy_id": [f"P-{60_001 + row}" for row in rows],
            "filed_at": np.datetime64("2025-10-20T08:00:00")
            + rng.integers(9 * 86_400, size=len(rows)).astype("timedelta64[s]"),
            "region": "islands",
            "days_to_report": rng.integers(15, 26, len(rows)),
            "amount": claims["vehicle_value"][rows] * rng.uniform(0.3, 0.7, len(rows)),
        },
    ),
    "motorway pile-up": Planted(
        25,
        "collision",
        lambda rng, claims, rows: {
            "injuries": rng.integers(2, 6, len(rows)),
            "police_report": True,
            "amount": claims["vehicle_value"][rows] * rng.uniform(0.6, 1, len(rows)),
        },
    ),
}
