"""Events as the session file spells them. These keys are the format, whatever the code's names.

A key whose value is the default is left out. Rows are stored apart, and an event says where.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from typing import Any

from hilad.io.datasets import Dataset
from hilad.io.registry import DATASETS
from hilad.session.events import (
    Added,
    Drawn,
    Event,
    Flushed,
    How,
    Labelled,
    Late,
    Request,
    Revised,
    Scanned,
    Skipped,
    Stated,
    Told,
    Undone,
)
from hilad.table import Rows, Schema

Body = Mapping[str, Any]

DECISIONS = ("label", "skip", "undo", "draw")


class UnknownEvent(LookupError):
    """Of a kind, or with a value, that a later release brought."""


def encode(event: Event, store: Callable[[Rows], int]) -> tuple[str, Body]:
    """The kind and the body. `store` keeps rows, and gives the position of the first."""
    kind, body = _encode(event)
    if isinstance(event, Added | Scanned):
        rows = event.rows
        body |= {"first": store(rows), "rows": len(rows), "notes": list(rows.notes)}
    if isinstance(event, Labelled | Skipped | Undone) and event.request:
        body |= {"key": event.request.key, "memo": event.request.memo}
    return kind, {key: value for key, value in body.items() if not _is_default(value)}


def _is_default(value: object) -> bool:
    return value is None or value is False or value == []


def _encode(event: Event) -> tuple[str, dict[str, Any]]:
    match event:
        case Added():
            return "add", {
                "origin": event.origin,
                "source": event.source,
                "cursor": event.cursor,
                "continues": event.continues,
                "left_out": event.left_out or None,
                "replaces": event.replaces,
                "undoable": event.undoable,
                "watched": event.watched,
            }
        case Scanned(source=source):
            return "scan", {
                "ids": event.ids,
                "dataset": source and {"kind": source.kind, "parts": source.to_json()},
                "labels": event.labels,
                "cause": event.cause,
                "sampled": event.sampled,
                "plan": event.plan and b64encode(event.plan).decode(),
                "where": event.where,
            }
        case Revised():
            return "revise", {
                "schema": event.schema.to_json(),
                "value": event.value,
                "who": event.who,
                "at": event.at,
                "history": event.history and b64encode(event.history).decode(),
            }
        case Flushed():
            return "flush", {}
        case Told():
            return "told", {"window": event.window}
        case Labelled():
            return "label", {
                "ids": event.ids,
                "anomaly": event.anomaly,
                "who": event.who,
                "at": event.at,
                "how": event.how.value,
                "covered_by": event.covered_by,
                "note": event.note,
                "tag": event.tag,
                "remarks": event.remarks,
                "where": event.condition and event.condition.text,
                "condition": event.condition and event.condition.stored,
                "passes_over": (event.condition and event.condition.passes_over) or None,
                "blind": event.blind,
                "settles": event.settles,
                "late": [[v.id, v.anomaly, v.who, v.at, v.note, v.tag] for v in event.late],
                "redoes": event.redoes,
            }
        case Drawn():
            return "draw", {
                "ids": event.ids,
                "below": event.rows,
                "replaced": event.replaced,
                "among": event.among,
                "who": event.who,
                "at": event.at,
            }
        case Skipped():
            return "skip", {
                "ids": event.ids,
                "who": event.who,
                "at": event.at,
                "redoes": event.redoes,
            }
        case Undone():
            return "undo", {"action": event.action, "who": event.who, "at": event.at}


_HOWS = {how.value: how for how in How}


def decode(kind: str, body: Body, stored: Callable[[int, int, list[str]], Rows]) -> Event:
    """`stored` gives the rows at a position, given their number and their notes."""
    get = body.get
    request = Request(get("key"), get("memo")) if "key" in body or "memo" in body else None
    match kind:
        case "label" if body["how"] in _HOWS:
            return Labelled(
                get("ids", []),
                get("anomaly", []),
                body["who"],
                body["at"],
                _HOWS[body["how"]],
                get("covered_by", []),
                get("note"),
                get("tag"),
                get("remarks", []),
                Stated(body["where"], body["condition"], get("passes_over", 0))
                if "condition" in body
                else None,
                get("blind", []),
                get("settles", False),
                [Late(*verdict) for verdict in get("late", ())],
                get("redoes"),
                request,
            )
        case "draw":
            return Drawn(*(body[key] for key in ("ids", "below", "replaced", "among", "who", "at")))
        case "skip":
            return Skipped(body["ids"], body["who"], body["at"], get("redoes"), request)
        case "undo":
            return Undone(body["action"], body["who"], body["at"], request)
        case "add":
            return Added(
                stored(body["first"], body["rows"], get("notes", [])),
                get("origin"),
                get("source"),
                get("cursor"),
                get("continues"),
                get("left_out", 0),
                get("replaces", []),
                get("undoable", False),
                get("watched", False),
            )
        case "scan":
            return Scanned(
                stored(body["first"], body["rows"], get("notes", [])),
                get("ids", []),
                _dataset(body["dataset"]) if "dataset" in body else None,
                get("labels"),
                get("cause"),
                get("sampled", []),
                b64decode(body["plan"]) if "plan" in body else None,
                get("where"),
            )
        case "revise":
            history = b64decode(body["history"]) if "history" in body else None
            schema = Schema.from_json(body["schema"])
            return Revised(schema, get("value"), body["who"], body["at"], history)
        case "flush":
            return Flushed()
        case "told":
            return Told(body["window"])
    raise UnknownEvent(kind)


def _dataset(stored: Body) -> Dataset:
    if stored["kind"] not in DATASETS:
        raise UnknownEvent(stored["kind"])
    return DATASETS[stored["kind"]].from_json(stored["parts"])
