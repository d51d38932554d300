"""Log templates: messages with what varies from one to the next masked."""

from collections import Counter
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

# A run of words that have digits. `\w` is ASCII here, so ideographs beside them stay.
_NUMBER = r"\w*\p{Nd}\w*"
_VARIABLE = rf"{_NUMBER}(?:[ .,:/_+-]*{_NUMBER})*"


@archived()
@dataclass(frozen=True)
class Templates:
    """Numbers are masked anywhere, and other words in a slot: between two known neighbours."""

    slots: tuple[tuple[str, str], ...]

    @classmethod
    def fit(cls, texts: arrow.Cells) -> "Templates":
        masked = arrow.encode(_without_numbers(texts))[1].to_pylist()
        triples = {triple for text in masked for triple in _in_slots(text)}
        fillers = Counter((before, after) for before, _, after in triples)
        # Where no word stands on either side, the filler is the message itself.
        slots = [
            slot
            for slot, count in fillers.items()
            if count >= MANY_FILLERS and any(map(str.isalpha, "".join(slot)))
        ]
        return cls(tuple(sorted(slots, key=lambda slot: (-fillers[slot], slot))[:MOST_SLOTS]))

    def __call__(self, texts: arrow.Cells) -> Coded:
        codes, masked = arrow.encode(_without_numbers(texts))
        slots = set(self.slots)
        templates = [
            " ".join([MASK if (a, c) in slots else b for a, b, c in _in_slots(text)])
            for text in masked.to_pylist()
        ]
        places: dict[str, int] = {}
        merged = np.array([places.setdefault(each, len(places)) for each in templates], np.int32)
        return Coded(merged[codes], tuple(places))


def _without_numbers(texts: arrow.Cells) -> arrow.Cells:
    return pc.replace_substring_regex(pc.utf8_slice_codeunits(texts, 0, LONGEST), _VARIABLE, MASK)


def _in_slots(text: str) -> Iterator[tuple[str, str, str]]:
    """Each word between its neighbours."""
    words = text.split()
    return zip(["", *words], words, [*words[1:], ""], strict=False)
