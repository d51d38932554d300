"""Lengths of time as programs and people write them, read as seconds."""

import math
import re

_SECONDS_IN = {
    name: seconds
    for names, seconds in (
        ("ns", 1e-9),
        ("us µs", 1e-6),
        ("ms", 1e-3),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86_400),
        ("w week weeks", 604_800),
    )
    for name in names.split()
}
_NUMBER = r"\d{1,15}(?:\.\d+)?"
_PIECE = re.compile(rf"({_NUMBER}) ?({'|'.join(_SECONDS_IN)})(?![a-z]),? ?")
_PIECES = re.compile(rf"(?:{_PIECE.pattern}){{1,6}}")
# 36:15:00; 59:10, which is minutes; 1 day, 2:03:04 from Python; -1 days +23:00:00 from pandas
_CLOCKED = re.compile(r"(?:(-?\d{1,9}) days?,? \+?)?(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d(?:\.\d+)?)")
_ISO = re.compile(rf"P(?:(-?\d{{1,9}})D)?(?:T(?:(\d{{1,9}})H)?(?:(\d{{1,9}})M)?(?:({_NUMBER})S)?)?")


def seconds(text: str) -> float:
    """NaN if the text is no duration."""
    text = text.strip()
    if (found := _CLOCKED.fullmatch(text) or _ISO.fullmatch(text)) and any(found.groups()):
        days, hours, minutes, rest = map(float, found.groups("0"))
        return round(days * 86_400 + hours * 3600 + minutes * 60 + rest, 9)
    if text.startswith("-") and "-" not in text[1:]:
        return -seconds(text[1:])
    if _PIECES.fullmatch(text):
        pieces = _PIECE.findall(text)
        return round(sum(float(number) * _SECONDS_IN[unit] for number, unit in pieces), 9)
    return math.nan
