"""Tell texts, which are made of words, from codes, which only name something."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# The code points of scripts that put no spaces between words.
IDEOGRAPHS = (
    (0x3040, 0x30FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
    (0x20000, 0x3FFFF),
)
UNSPACED_LETTERS = ((0x0E00, 0x0FFF), (0x1000, 0x109F), (0x1780, 0x17FF))  # Thai to Khmer

STUDIED, LONGEST = 200, 400  # cells, and characters of each
WORDY = 0.25  # of a text's letters and digits: at least so many are in words
SHAPES = 4


def _any_of(ranges: tuple[tuple[int, int], ...]) -> re.Pattern[str]:
    return re.compile(f"[{''.join(f'{chr(low)}-{chr(high)}' for low, high in ranges)}]")


_RUN = re.compile(r"[^\W_]+")
_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")
_SCRAMBLED = re.compile(r"\d|[a-z][A-Z]{2}|[A-Z]{2}[a-z]|^[a-f]{4}$")
_PATH = re.compile(r"^[/\\~.]|://|^[A-Za-z]:\\")
_REQUEST = re.compile(r"^[A-Z]{3,7} (/|\w+://)|^\S*/\S*\?\w+=")


class Prose(NamedTuple):
    """What a column's cells are like.

    Attributes:
        length: the mean number of words, going by spaces where a script has them.
        wordy: they are largely words, and not digits or random letters.
        technical: they are requests, or paths, commands or the like of several shapes.
    """

    length: float
    wordy: bool
    technical: bool

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Prose":
        length = float(np.mean([max(len(text.split()), len(text) / 20) for text in texts]))
        some = [_ESCAPE.sub(" ", t[:LONGEST]) for t in texts[:: 1 + len(texts) // STUDIED]]
        if not (joined := "".join(some)).isascii():
            signs, letters = (
                len(_any_of(r).findall(joined)) for r in (IDEOGRAPHS, UNSPACED_LETTERS)
            )
            length = max(length, (signs / 2 + letters / 5) / len(some))
        runs = [_RUN.findall(text) for text in some]
        words = [tuple(run for run in each if _is_word(run)) for each in runs]
        in_words, in_runs = (sum(len("".join(each)) for each in of) for of in (words, runs))
        wordy = in_words > WORDY * in_runs
        paths = np.mean([bool(_PATH.search(text)) for text in some]) > 0.5
        joints = np.mean([" " in text or "/" in text or "&" in text for text in some]) > 0.5
        marked = np.mean([bool(re.search(r"[/=|;\\]| -+\w", text)) for text in some]) > 0.5
        phrases = (
            joints and marked and not joined.isupper() and sum(map(len, words)) >= 2 * len(some)
        )
        varied = len(set(words)) >= SHAPES and (paths or (wordy and phrases))
        # Requests may all have one shape but for the few that matter.
        requests = np.mean([bool(_REQUEST.search(text)) for text in some]) > 0.5
        return cls(length, wordy, bool(varied or requests))


def _is_word(run: str) -> bool:
    return not run.isascii() or (len(run) > 1 and not _SCRAMBLED.search(run))
