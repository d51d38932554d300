"""A desk for each page that a server serves."""

from hilad.review.desk import Desk

MOST_DESKS = 512


class Desks:
    """One that is dropped loses only its slice, as all else is in the session."""

    def __init__(self, first: Desk) -> None:
        self.first = first
        self._unused = first.beside("")  # with the launch's own slice
        self._desks: dict[tuple[str | None, str], Desk] = {}

    def at(self, invited: str | None, seat: str | None) -> Desk:
        """The requests of one token that name no seat share one."""
        if invited is None and not seat:
            return self.first
        key = invited, seat or ""
        self._desks[key] = desk = self._desks.pop(key, None) or self._unused.beside(key[1], invited)
        if len(self._desks) > MOST_DESKS:
            del self._desks[next(iter(self._desks))]
        return desk

    def close(self) -> None:
        """The launch's token ends with it. An invited reviewer may go on at another server."""
        desks = self.first, *self._desks.values()
        self.first.session.team.claims.release(d.seat.holder for d in desks if not d.invited)
