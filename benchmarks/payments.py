"""Synthetic payments, whose frauds show only beside their card's or payee's other rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from hilad.compute import Bools

DAY = 86_400
Columns = dict[str, np.ndarray]


class Payments:
    """Cards with habits of their own: an amount, a pace, some shops and a town."""

    def __init__(self, cards: int, rows: int, seed: int, days: int = 90, noise: int = 0) -> None:
        rng = self.rng = np.random.default_rng(seed)
        self.cards, self.days, self.shops = cards, days, max(300, 3 * cards)
        activity = rng.gamma(3, size=cards)
        self.usual, self.home = rng.lognormal(3.5, 0.9, cards), rng.integers(40, size=cards)
        self.favourites = rng.integers(self.shops, size=(cards, 12 if cards > 1 else 150))
        card = rng.choice(cards, rows, p=activity / activity.sum())
        hours = rng.normal(14, 4, rows) % 24
        self.columns = self._ordinary(card, rng.integers(days, size=rows) * DAY + hours * 3600)
        self._noise = noise

    def _ordinary(self, card: np.ndarray, at: np.ndarray, fraud: bool = False) -> Columns:
        rng, rows = self.rng, len(card)
        choice = (rng.random(rows) ** 2 * self.favourites.shape[1]).astype(int)
        shop = np.where(
            rng.random(rows) < 0.06,
            rng.integers(self.shops, size=rows),
            self.favourites[card, choice],
        )
        town = np.where(rng.random(rows) < 0.03, rng.integers(40, size=rows), self.home[card])
        amount = self.usual[card] * rng.lognormal(0, 0.45, rows)
        return {
            "card": card,
            "at": at,
            "shop": shop,
            "town": town,
            "amount": amount,
            "fraud": np.full(rows, fraud),
        }

    def _spree(self, rows: int, seconds: float) -> Columns:
        start = self.rng.uniform(5, self.days - 1) * DAY
        card = np.full(rows, self.rng.integers(self.cards))
        return self._ordinary(card, start + self.rng.uniform(0, seconds, rows), True)

    def _add(self, more: Columns) -> None:
        self.columns = {name: np.append(cells, more[name]) for name, cells in self.columns.items()}

    def large_for_the_card(self, count: int) -> None:
        rows = self.rng.choice(len(self.columns["at"]), count, replace=False)
        self.columns["amount"][rows] = self.usual[self.columns["card"][rows]] * self.rng.uniform(
            5, 10, count
        )
        self.columns["fraud"][rows] = True

    def takeovers(self, count: int) -> None:
        """A day or two in shops and a town that the card never saw."""
        for _ in range(count // 6):
            spree = self._spree(6, 1.5 * DAY)
            spree["shop"], spree["amount"] = (
                self.rng.integers(self.shops, size=6),
                1.5 * spree["amount"],
            )
            self._add(spree | {"town": np.full(6, self.rng.integers(40))})

    def bursts(self, count: int) -> None:
        """Payments that are ordinary but for coming minutes apart."""
        for _ in range(count // 8):
            self._add(self._spree(8, 900))

    def wild_hours(self, count: int) -> None:
        """Nothing to do with history: large for anyone, at night."""
        rows = self.rng.choice(len(self.columns["at"]), count, replace=False)
        self.columns["at"][rows] = (
            self.columns["at"][rows] // DAY * DAY + self.rng.uniform(1, 4, count) * 3600
        )
        self.columns["amount"][rows] = self.rng.uniform(200, 900, count)
        self.columns["fraud"][rows] = True

    def table(self) -> tuple[pa.Table, Bools]:
        order = np.argsort(self.columns["at"])
        card, at, shop, town, amount, fraud = (cells[order] for cells in self.columns.values())
        columns = {
            "card_id": card + 4000,
            "at": (at + 1_735_689_600).astype("datetime64[s]"),
            "merchant": np.char.add("shop ", shop.astype(str)),
            "town": np.char.add("town ", town.astype(str)),
            "amount": amount.round(2),
        }
        noise = {f"x{n}": self.rng.normal(size=len(at)) for n in range(self._noise)}
        return pa.table(columns | noise), fraud


def _with(
    *kinds: str, cards: int = 400, rows: int = 30_000, each: int = 0, noise: int = 0
) -> Callable[[int], tuple[pa.Table, Bools]]:
    def make(seed: int) -> tuple[pa.Table, Bools]:
        payments = Payments(cards, rows, seed, 90 if cards > 1 else 3000, noise)
        for kind in kinds:
            getattr(payments, kind)(each or 150 // len(kinds))
        return payments.table()

    return make


def statement(
    seed: int, doubled: int = 0, inflated: int = 0, payees: int = 150, rows: int = 4000
) -> tuple[pa.Table, Bools]:
    """Half a year of a firm's account, with debits negative. Some payees have a price list, and
    some are paid the same each week or month."""
    rng, days = np.random.default_rng(seed), 180
    usual = rng.lognormal(6, 1.2, payees + 40) * rng.choice([-1, 1], payees + 40, p=[0.85, 0.15])
    activity = rng.gamma(1, size=payees)
    payee, day = (
        rng.choice(payees, rows, p=activity / activity.sum()),
        rng.integers(days, size=rows),
    )
    listed = payee % 10 == 0
    factor = np.where(listed, rng.integers(2, 7, rows) / 4, rng.lognormal(0, 0.35, rows))
    for regular in range(payees, payees + 40):
        due = np.arange(rng.integers(7), days, 30 if regular % 8 else 7)
        payee, day = np.append(payee, np.full(len(due), regular)), np.append(day, due)
        factor = np.append(factor, np.ones(len(due)))
    chosen = rng.permutation(np.flatnonzero((usual[payee] < 0) & (payee % 10 > 0)))
    again, larger = chosen[:doubled], chosen[doubled : doubled + inflated]
    factor[larger] *= rng.uniform(5, 10, inflated)
    truth = np.append(np.isin(np.arange(len(day)), larger), np.ones(doubled, bool))
    day = np.append(day, day[again] + rng.integers(8, size=doubled))
    order = np.argsort(day, kind="stable")
    source = np.append(np.arange(len(payee)), again)[order]
    amount, payee = (usual[payee] * factor).round(2)[source], payee[source]
    names = ["".join(rng.choice(list("aeioulmnrst"), 8)).title() + " Ltd" for _ in usual]
    columns = {
        "reference": [f"TX{number}" for number in range(100_000, 100_000 + len(order))],
        "booked": np.datetime64("2025-01-01") + day[order],
        "iban": np.char.add("DE", rng.integers(10**17, 10**18, len(usual)).astype(str))[payee],
        "counterparty": np.array(names)[payee],
        "amount": amount,
        "balance": (5e6 + amount.cumsum()).round(2),
    }
    return pa.table(columns), truth[order]


TABLES = {
    "large for the card": _with("large_for_the_card"),
    "takeovers": _with("takeovers"),
    "bursts": _with("bursts"),
    "all three": _with("large_for_the_card", "takeovers", "bursts"),
    "all three, 10 idle columns": _with("large_for_the_card", "takeovers", "bursts", noise=10),
    "all three, 12 rows a card": _with("large_for_the_card", "takeovers", "bursts", cards=2500),
    "one cardholder": _with("takeovers", cards=1, rows=15_000, each=36),
    "history plays no part": _with("wild_hours"),
    "statement, paid twice": partial(statement, doubled=20),
    "statement, inflated": partial(statement, inflated=20),
}
