"""The readings around an episode, as a card draws them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hilad.compute import Ints
from hilad.errors import InputError
from hilad.review.cells import excerpt, text_of
from hilad.session import Session, Verdict
from hilad.session.episodes import MARGIN, REACH
from hilad.table import Column, Kind, format_value
from hilad.verdicts import word

MOST_DRAWN = 3  # measured columns


class Ends(NamedTuple):
    """The ids and times of an episode's earliest and latest reading."""

    first: int
    last: int
    start: str | None
    end: str | None


@dataclass(frozen=True)
class Line:
    name: str
    values: list[float | None]
    low: str | None
    high: str | None


@dataclass(frozen=True)
class Plot:
    """The lists are in order of time, and the numbers below are places in them.

    Attributes:
        own, first, last: the card's row, and the ends of its episode.
        least, most: how far the ends may move, which is up to the rows of another verdict.
    """

    name: str | None  # of the series, if there are several
    ids: list[int]
    times: list[float]
    moments: list[str | None]  # the times as text
    verdicts: list[str | None]
    lines: list[Line]
    own: int
    first: int
    last: int
    least: int
    most: int


def _episode(session: Session, row: int) -> Ints | None:
    """Its positions among the rows held, in order of time. None for a row that is in no series."""
    if not (episodes := session.episodes):
        return None
    ids = session.evidence().ids
    if ids.take(at := ids.searchsorted(row), mode="clip") != row or np.isnan(episodes.times[at]):
        return None
    return episodes.runs(ids.searchsorted(session.episode(row)))[0]


def _moments(session: Session, rows: Ints) -> list[str | None]:
    episodes, clock = session.episodes, session.derivers.context.clock
    assert episodes and clock
    times, column = episodes.times[rows].tolist(), Column(str(clock), Kind.TIME)
    return [format_value(column, time) if clock.dated else text_of(time) for time in times]


def episode_ends(session: Session, row: int) -> Ends | None:
    if (episode := _episode(session, row)) is None:
        return None
    ends = episode[[0, -1]]
    return Ends(*session.evidence().ids[ends].tolist(), *_moments(session, ends))


def plot(session: Session, row: int, verdicts: Mapping[int, Verdict]) -> Plot | None:
    if (episode := _episode(session, row)) is None:
        return None
    held, episodes = session.evidence(), session.episodes
    assert episodes
    rows = episodes.around(episode[0], episode[-1], MARGIN)
    ids, table = held.ids[rows].tolist(), held.table.given.take(rows)
    own, first = ids.index(row), int(np.flatnonzero(rows == episode[0])[0])
    last = first + len(episode) - 1
    taken = [at for at, other in enumerate(ids) if other in verdicts and not first <= at <= last]
    key = [excerpt(table.cell(own, n)) or "" for n in session.derivers.context.series or ()]
    return Plot(
        name=", ".join(key) or None,
        ids=ids,
        times=episodes.times[rows].tolist(),
        moments=_moments(session, rows),
        verdicts=[word(verdicts[other].anomaly) if other in verdicts else None for other in ids],
        lines=[
            _line(name, table.numbers(name).tolist())
            for name in episodes.telling_columns(rows[own])[:MOST_DRAWN]
        ],
        own=own,
        first=first,
        last=last,
        least=max((at + 1 for at in taken if at < first), default=0),
        most=min((at - 1 for at in taken if at > last), default=len(ids) - 1),
    )


def _line(name: str, readings: list[float]) -> Line:
    values = [value if np.isfinite(value) else None for value in readings]
    known = [value for value in values if value is not None]
    return Line(name, values, text_of(min(known, default=None)), text_of(max(known, default=None)))


def covered(
    session: Session, row: int, ends: tuple[int, int], labelled: Collection[int]
) -> list[int]:
    """The other ids between two ends. Rows that have another verdict meanwhile keep it."""
    episode, episodes = _episode(session, row), session.episodes
    if episode is None or episodes is None:
        if ends != (row, row):
            raise InputError(f"row {row} is in no series that is held; answer for it alone")
        return []
    held = session.evidence().ids
    near = held[episodes.around(episode[0], episode[-1], REACH + MARGIN)].tolist()
    first, last = (near.index(end) if end in near else None for end in ends)
    if first is None or last is None or not first <= near.index(row) <= last:
        raise InputError(
            f"rows {ends[0]} and {ends[1]} are not the ends of an episode around row {row}; "
            "choose them among the readings on its card"
        )
    own = set(held[episode].tolist())
    return sorted(r for r in near[first : last + 1] if r != row and (r in own or r not in labelled))
