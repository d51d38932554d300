"""Add a file or a database's table to a session, less what it has read before."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from hilad.errors import InputError, SettingsError
from hilad.io.addresses import Address
from hilad.io.databases import Database
from hilad.io.databases.database import UnreachableError
from hilad.io.databases.feeds import remembered
from hilad.io.datasets import Place
from hilad.io.feeds import Cursor, Feed
from hilad.io.registry import WholeFeed, place_of, read_all, whole_feed
from hilad.session import Repeats, Report, Session
from hilad.session.receiving import Terms


def cursors_of(session: Session) -> list[Cursor]:
    return [receipt.cursor for receipt in session.receipts if receipt.cursor]


def resumed(session: Session, feed: Feed, terms: Terms) -> tuple[Cursor | None, Terms]:
    """Where a feed goes on, and the terms for what it then delivers."""
    receipts = session.receipts
    cursor = feed.resume([receipt.cursor for receipt in receipts if receipt.cursor])
    after = next((r for r in receipts if cursor and r.cursor is cursor), None)
    return cursor, replace(terms, after=after, seen=receipts.changed)


def add_file(
    session: Session,
    path: Place,
    *,
    everything: bool | None = None,
    key: Iterable[str] = (),
    reading: Mapping[str, Any] | None = None,
) -> Report:
    """Add a file's new rows, as one step of undo.

    Args:
        everything: True adds every row, and False none that equals a held one. By default such
            rows raise `RepeatedRowsError`, unless a key says what they are.
        key: the columns that name a record, in place of the session's.
        reading: where this file is to be read otherwise than the first, such as its `sheet`.
    """
    if (key := tuple(key)) and everything is not None:
        raise SettingsError("--key says which rows are new; leave out --all and --only-new")
    repeats = {None: Repeats.REFUSE, True: Repeats.TAKE, False: Repeats.LEAVE_OUT}[everything]
    key = () if everything else key or session.settings.key
    feed = _feed(session, path, reading or {})
    wanted = Terms(source=feed.source, key=key, repeats=repeats, undoable=True)
    while True:  # again, if another program adds rows meanwhile
        cursor, terms = (None, wanted) if everything else resumed(session, feed, wanted)
        if report := session.receive(read_all(feed, cursor), terms):
            return replace(report, known=report.known + (terms.after.rows if terms.after else 0))


def changes(session: Session, path: Place) -> Report | None:
    """What `add_file` would find, or None if the file has nothing new.

    Rows that it would ask about are counted in `alike`.
    """
    try:
        feed = _feed(session, path, {})
    except InputError as error:
        if not (isinstance(error, UnreachableError) or isinstance(path, Address)):
            raise
        logging.getLogger("hilad").warning("hilad: no look for new rows: %s", error)
        return None
    cursor, terms = resumed(
        session, feed, Terms(key=session.settings.key, repeats=Repeats.LEAVE_OUT)
    )
    delivery = read_all(feed, cursor)
    if not delivery.rows:
        return None
    found = session.preview(delivery, terms)
    return found if terms.key else replace(found, known=0, alike=found.known)


def _feed(session: Session, path: Place, reading: Mapping[str, Any]) -> WholeFeed:
    if session.source:
        raise InputError("a scan holds only some rows; give new ones to `hilad rescan`")
    schema = session.schema if session.has_schema else None
    if isinstance(place := place_of(path), Database):
        place = remembered(place, cursors_of(session))
    return whole_feed(place, replace(session.settings.reading, **reading), schema)
