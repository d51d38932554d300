"""Synthetic payments, whose frauds of several kinds show only beside their card's other rows."""

from collections.abc import Callable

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


TABLES = {
    "large for the card": _with("large_for_the_card"),
    "takeovers": _with("takeovers"),
    "bursts": _with("bursts"),
    "all three": _with("large_for_the_card", "takeovers", "bursts"),
    "all three, 10 idle columns": _with("large_for_the_card", "takeovers", "bursts", noise=10),
    "all three, 12 rows a card": _with("large_for_the_card", "takeovers", "bursts", cards=2500),
    "one cardholder": _with("takeovers", cards=1, rows=15_000, each=36),
    "history plays no part": _with("wild_hours"),
}
