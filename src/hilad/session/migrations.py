"""Earlier formats of the session file.

Each migration says how its format's events read in the next. A file that is only read has them
translated as they are loaded. The first write stores them so, in the transaction of that write.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

Entry = tuple[str, dict[str, Any]]  # an event's kind and body


class Migration(NamedTuple):
    name: str
    events: str  # the table that holds the events before it
    translate: Callable[[str, dict[str, Any]], Entry]


def _from_format_1(kind: str, body: dict[str, Any]) -> Entry:
    if kind == "label":
        # It kept no provenance. Only an import gave rows remarks of their own, or took so many.
        imported = body.get("remarks") or len(body["ids"]) > 100
        return kind, body | {"how": "imported" if imported else "asked"}
    if kind not in ("add", "scan"):
        return kind, body
    rows = {"first": body["first_id"], "rows": body["rows"], "notes": body["notes"]}
    if kind == "scan":
        found = {key: body[key] for key in ("ids", "labels", "cause", "sampled") if key in body}
        files = body["source"] and {"dataset": {"kind": "parquet", "parts": body["source"]}}
        return kind, rows | found | (files or {})
    origin = body["origin"] or ""
    window = origin.removeprefix("told of window ")
    if window != origin and window.isdecimal() and not body["rows"]:
        return "told", {"window": int(window)}
    with suppress(ValueError, TypeError, KeyError):  # other callers worded origins their own way
        file = json.loads(origin)
        cursor = {key: file.get(key) for key in ("sheet", "cut")}
        cursor |= {key: file[key] for key in ("path", "size", "crc")}
        replaces = [] if file.get("replaces") is None else [file["replaces"]]
        read = {"source": file["path"], "cursor": cursor, "watched": file.get("watched", False)}
        return kind, rows | read | {"replaces": replaces}
    return kind, rows | {"origin": body["origin"]}


# By the format that each one starts from.
MIGRATIONS = {1: Migration("cursors and provenance", "events", _from_format_1)}
FORMAT_VERSION = max(MIGRATIONS) + 1


def translated(version: int, kind: str, body: dict[str, Any]) -> Entry:
    """An event of a file in this format, as the current one spells it."""
    for earlier in range(version, FORMAT_VERSION):
        kind, body = MIGRATIONS[earlier].translate(kind, body)
    return kind, body
