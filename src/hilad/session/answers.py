"""Check the ids, verdicts and names that a caller gives."""

import getpass
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from hilad.errors import InputError, choose
from hilad.session.events import How

Ids = int | np.integer[Any] | Iterable[int]
Answers = bool | np.bool_ | str | Iterable[bool | str]

WORDS = {"anomaly": True, "nominal": False}
LONGEST_NOTE = 10_000
LONGEST_NAME = 100
MOST_ASKED = 100  # nobody judges more rows than this, one by one, for a single update


def as_id(row: Ids) -> int:
    """The id of one row, which may stand alone in a list, as `next` gives it."""
    if len(ids := as_ids(row)) != 1:
        raise InputError(f"give the id of one row, not {len(ids):,}")
    return ids[0]


def as_ids(ids: Ids) -> list[int]:
    given = _listed(ids)
    for row in given:
        if isinstance(row, bool) or not isinstance(row, Integral):
            raise InputError(f"a row's id is a whole number, as next() gives it, not {row!r}")
    return [int(row) for row in given]


def as_answers(ids: Ids, anomaly: Answers) -> dict[int, bool]:
    """One verdict per id. A single verdict stands for all the ids."""
    rows, verdicts = as_ids(ids), [as_verdict(answer) for answer in _listed(anomaly)]
    if not _is_many(anomaly):
        verdicts *= len(rows)
    if len(verdicts) != len(rows):
        raise InputError(f"got {len(verdicts)} verdicts for {len(rows)} rows; give one for each")
    answers: dict[int, bool] = {}
    for row, verdict in zip(rows, verdicts, strict=True):
        if answers.setdefault(row, verdict) != verdict:
            raise InputError(f"row {row} is called both an anomaly and nominal; give it once")
    return answers


def provenance(ids: list[int], anomaly: Answers, how: str | None) -> tuple[How, list[int | None]]:
    """How verdicts came, and the row that covers each. One verdict for all is one answer."""
    if how is not None:
        return choose("way to label", how, {"asked": How.ASKED, "imported": How.IMPORTED}), []
    if len(ids) > 1 and not _is_many(anomaly):
        return How.ASKED, [None, *[ids[0]] * (len(ids) - 1)]
    return How.ASKED if len(ids) <= MOST_ASKED else How.IMPORTED, []


def as_remark(what: str, text: str | None) -> str | None:
    if text is not None and (not isinstance(text, str) or len(text) > LONGEST_NOTE):
        raise InputError(f"{what} must be text of at most {LONGEST_NOTE:,} characters")
    return text


def as_remarks(given: Mapping[str, str]) -> dict[str, str]:
    for name, text in given.items():
        choose("remark", name, dict.fromkeys(("note", "tag", "who", "at")))
        as_remark(f"a row's {name}", text)
    return {name: text for name, text in given.items() if text is not None}


def as_name(who: object) -> str:
    """A reviewer's name, which others will read and type."""
    name = " ".join(who.split()) if isinstance(who, str) else ""
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(
            f"a reviewer's name has 1 to {LONGEST_NAME} visible characters, not {who!r}"
        )
    return name


def stamp(who: str | None) -> tuple[str, str]:
    """Who takes a step, and when."""
    return as_remark("who", who) or login_name(), now()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@cache
def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # an account with no name, as in some containers
        return "unknown"


def as_verdict(answer: object) -> bool:
    if isinstance(answer, bool | np.bool_):
        return bool(answer)
    if isinstance(answer, str) and answer.strip().lower() in WORDS:
        return WORDS[answer.strip().lower()]
    # Numbers are refused: some tools mean an anomaly by 1, and others a nominal row.
    raise InputError(f"a verdict is True, False, 'anomaly' or 'nominal', not {answer!r}")


def _is_many(value: object) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def _listed(value: Any) -> list[Any]:
    return (
        list(value) if _is_many(value) else [value[()] if isinstance(value, np.ndarray) else value]
    )
