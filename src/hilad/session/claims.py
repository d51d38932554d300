"""Which rows are open for whom. A claim is a lease, so no row stays with someone who has gone."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from time import time
from typing import Literal, NamedTuple

from hilad.errors import StorageError
from hilad.session.roster import Roster

LEASE = 150  # seconds. A browser may wake a hidden page only once a minute.
RENEWED_AFTER = 20
LONGEST_HOLD = 30 * 60

Purpose = Literal["card", "list", "visit"]


class Holder(NamedTuple):
    who: str
    seat: str  # one of a reviewer's pages, terminals or programs


@dataclass(frozen=True)
class Claim:
    holder: Holder
    purpose: Purpose
    ids: list[int]  # the rows on show, and then those that their verdicts would cover
    step: int  # the holder's last, when this was claimed
    since: float
    until: float


class Claims:
    """A file that cannot be written keeps no claim, and no verdict either, but can be looked at."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster

    def _all(self) -> list[Claim]:
        """With those that lapsed, but could still be renewed."""
        found = self._roster.read("SELECT * FROM claims WHERE since > ?", time() - LONGEST_HOLD)
        return [
            Claim(Holder(who, seat), purpose, json.loads(ids), *rest)
            for who, seat, purpose, ids, *rest in found
        ]

    def live(self) -> list[Claim]:
        return [claim for claim in self._all() if claim.until > time()]

    def of_others(self, holder: Holder) -> dict[int, str]:
        """By row, who else has it open."""
        return {row: c.holder.who for c in self.live() if c.holder != holder for row in c.ids}

    def overtaking(self, holder: Holder, step: int | None) -> Claim | None:
        """The card that the holder got for this step or a later one. A request that is sent
        again must not trade it for another, as the reply to either may be the one that arrives."""
        cards = (c for c in self.live() if c.holder == holder and c.purpose == "card")
        return next((claim for claim in cards if step and claim.ids and claim.step >= step), None)

    def take(
        self,
        holder: Holder,
        purpose: Purpose,
        ids: list[int],
        step: int | None = None,
        still: Callable[[], bool] = lambda: True,
    ) -> bool:
        """Claim rows, in place of the holder's others for that purpose. A card replaces all.

        Says False if another has one of them, or unless `still`, which runs while nobody can write.
        """
        with suppress(StorageError), self._roster.writing() as database:
            taken = self.of_others(holder).keys()
            if not taken.isdisjoint(ids) or self.overtaking(holder, step) or not still():
                return False
            last = max([step or 0, *(c.step for c in self._all() if c.holder == holder)])
            database.ask(
                "DELETE FROM claims WHERE since <= ? "
                "OR (who = ? AND seat = ? AND ? IN ('card', purpose))",
                *(time() - LONGEST_HOLD, *holder, purpose),
            )
            values = *holder, purpose, json.dumps(ids), last, time(), time() + LEASE
            database.ask("INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?, ?)", *values)
        return True

    def renew(self, holder: Holder) -> None:
        """One that has lapsed is renewed too, unless another has taken any of its rows."""
        if self._renewable(holder):
            with suppress(StorageError), self._roster.writing() as database:
                for claim in self._renewable(holder):
                    query = "UPDATE claims SET until = ? WHERE (who, seat, purpose) = (?, ?, ?)"
                    database.ask(query, time() + LEASE, *holder, claim.purpose)

    def _renewable(self, holder: Holder) -> list[Claim]:
        soon = time() + LEASE - RENEWED_AFTER
        aged = [claim for claim in self._all() if claim.holder == holder and claim.until < soon]
        return [claim for claim in aged if self.of_others(holder).keys().isdisjoint(claim.ids)]

    def release(self, holders: Iterable[Holder], after: float = 0) -> None:
        with suppress(StorageError):
            if leaving := {claim.holder for claim in self.live()}.intersection(holders):
                query = "UPDATE claims SET until = min(until, ?) WHERE (who, seat) = (?, ?)"
                with self._roster.writing() as database:
                    for holder in leaving:
                        database.ask(query, time() + after, *holder)
