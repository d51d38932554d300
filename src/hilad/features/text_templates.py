"""Log templates: messages with what varies from one to the next masked."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from hilad.archive import archived
from hilad.table import arrow
from hilad.table.derived import Coded

MASK = "*"
LONGEST = 240  # characters of a message that count
MANY_FILLERS = 8  # so many different words between the same two make that place a variable
MOST_SLOTS = 2048

# A path, or a run of words that have digits. `\w` is ASCII here, so ideographs beside them stay.
_NUMBER = r"\w*\p{Nd}\w*"
_VARIABLE = rf"{_NUMBER}(?:[ .,:/_+-]*{_NUMBER})*"


@archived()
@dataclass(frozen=True)
class Templates:
    """Numbers are masked anywhere, and other words in a slot: between two known neighbours."""

    slots: tuple[tuple[str, str], ...]

    @classmethod
    def fit(cls, texts: arrow.Cells) -> "Templates":
        fillers: dict[tuple[str, str], set[str]] = defaultdict(set)
        for text in arrow.encode(_without_numbers(texts))[1].to_pylist():
            for slot, word in _in_slots(text):
                fillers[slot].add(word)
        # Where no word stands on either side, the filler is the message itself.
        slots = [
            slot
            for slot, words in fillers.items()
            if len(words) >= MANY_FILLERS and any(map(str.isalpha, "".join(slot)))
        ]
        return cls(tuple(sorted(slots, key=lambda slot: -len(fillers[slot]))[:MOST_SLOTS]))

    def __call__(self, texts: arrow.Cells) -> Coded:
        codes, masked = arrow.encode(_without_numbers(texts))
        slots = set(self.slots)
        templates = [
            " ".join(MASK if slot in slots else word for slot, word in _in_slots(text))
            for text in masked.to_pylist()
        ]
        places: dict[str, int] = {}
        merged = np.array([places.setdefault(each, len(places)) for each in templates], np.int32)
        return Coded(merged[codes], tuple(places))


def _without_numbers(texts: arrow.Cells) -> arrow.Cells:
    return pc.replace_substring_regex(pc.utf8_slice_codeunits(texts, 0, LONGEST), _VARIABLE, MASK)


def _in_slots(text: str) -> Iterator[tuple[tuple[str, str], str]]:
    words = text.split()
    return zip(zip(["", *words], [*words[1:], ""], strict=False), words, strict=False)
