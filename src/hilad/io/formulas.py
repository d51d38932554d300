"""Keep text from running as a spreadsheet formula, in a way that reading undoes."""

import pyarrow.compute as pc

from hilad.table import arrow
from hilad.table.arrow import Cells

_LIVE = r"[\s\pZ\x00]*[-=+@＝＋－＠]|[\t\r]"
_SIGNED_NUMBER = r"^ *[-+]\p{Sc}?[.,]?\d[\d.,\pZ]*([eE][-+]?\d+)?[%\p{Sc}]? *$"


def guarded(texts: Cells) -> Cells:
    """Put an apostrophe before text that a spreadsheet would run. Numbers stay numbers."""
    live = arrow.matches(texts, f"^'*({_LIVE})")
    if live.any():
        live &= ~arrow.matches(texts, _SIGNED_NUMBER)
    if not live.any():
        return texts
    return pc.if_else(arrow.from_numpy(live), pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unguarded(texts: Cells) -> Cells:
    if not arrow.mentions(texts, b"'"):
        return texts
    return pc.replace_substring_regex(texts, f"^'('*(?:{_LIVE}))", r"\1")
