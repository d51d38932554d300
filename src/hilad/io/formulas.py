"""Keep text from running as a spreadsheet formula, in a way that reading undoes."""

import numpy as np
import pyarrow.compute as pc

from hilad.table import arrow
from hilad.table.arrow import Cells

_LIVE = r"[\s\pZ\x00]*[-=+@＝＋－＠]|[\t\r]"
_SIGNED_NUMBER = r"^ *[-+]\p{Sc}?[.,]?\d[\d.,\pZ]*([eE][-+]?\d+)?[%\p{Sc}]? *$"


def guarded(texts: Cells) -> Cells:
    """Put an apostrophe before text that a spreadsheet would run. Numbers stay numbers."""
    if all(map(_are_plain_numbers, arrow.chunks(texts))):
        return texts
    live = arrow.matches(texts, f"^'*({_LIVE})")
    if live.any():
        live &= ~arrow.matches(texts, _SIGNED_NUMBER)
    if not live.any():
        return texts
    return pc.if_else(arrow.from_numpy(live), pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def _are_plain_numbers(part: Cells) -> bool:
    """Digits and points, with any minus first and before a digit. Far quicker than a pattern."""
    if bytes(arrow.text_bytes(part)).translate(None, b"0123456789.-"):
        return False
    data, edges = arrow.utf8(part)
    is_edge, signs = np.zeros(len(data) + 1, bool), np.flatnonzero(data == ord("-"))
    is_edge[edges] = True
    leading = is_edge[signs].all() and not is_edge[signs + 1].any()
    return bool(leading and (data[signs + 1] >= ord("0")).all())


def unguarded(texts: Cells) -> Cells:
    if not arrow.mentions(texts, b"'"):
        return texts
    return pc.replace_substring_regex(texts, f"^'('*(?:{_LIVE}))", r"\1")
