"""The telling words of a row's texts: those that mark the labelled anomalies, and rare ones."""

from collections.abc import Collection

import numpy as np

from hilad.compute import Bools, Floats, top
from hilad.evidence import ANOMALY, Evidence
from hilad.explain.explanation import Span
from hilad.features.text import Texts, Wording, holders
from hilad.features.text_counts import Counts
from hilad.features.text_tokens import Bags, Tokens, bags, tokenise
from hilad.table import Table
from hilad.table.hashing import Hashes

MOST_WORDS, MOST_RARE = 6, 3
LATEST = 256  # of the anomalies, and of the nominal rows
ENRICHED = 5  # times as common among the anomalies as among all rows
CONVINCING = 5.0  # the log of a likelihood ratio
RARE = 1.5  # a word is rare if fewer of the other counted rows hold it
UNCOMMON = 0.01  # of the rows: rare enough, if nothing else shows why a text is odd
FEWEST_ROWS = 50  # in fewer, every word is rare


def telling_words(
    evidence: Evidence, row_id: int, row: Table, odd: Collection[str]
) -> dict[str, tuple[Span, ...]]:
    """By column, leaving out those with no such word. `odd` are those that the reasons name."""
    found = {}
    for wording in evidence.derivers.members:
        if isinstance(wording, Wording) and len(text := row.given.texts(wording.source)[1]):
            bag = bags(tokens := tokenise(text))
            counts = wording.words[bag.words]
            marking, cleared = _verdicts(evidence, row_id, wording, bag.words, counts)
            chosen = top(marking, MOST_WORDS, marking >= CONVINCING).tolist()
            if wording.words.rows >= FEWEST_ROWS:
                others = counts - wording.is_counted(text)[0]
                sizes = np.diff(tokens.spans[bag.firsts]).ravel()
                rare = (others < RARE) & ~cleared & (marking < CONVINCING)
                if wording.source in odd and not (chosen or rare.any()):
                    rare = (others < UNCOMMON * wording.words.rows) & ~cleared
                chosen += top(1 / (1 + others) - 1e-3 / sizes, MOST_RARE, rare).tolist()
            if chosen:
                found[wording.source] = _spans(tokens, bag, chosen[:MOST_WORDS])
    return found


def _verdicts(
    evidence: Evidence, row_id: int, wording: Wording, words: Hashes, counts: Floats
) -> tuple[Floats, Bools]:
    """How far each word marks the other anomalies, and whether it is as common in nominal rows."""
    ids = np.array(evidence.order, np.int64)
    positions = np.searchsorted(evidence.ids, ids[ids != row_id])
    anomaly = evidence.verdicts[positions] == ANOMALY
    found, dismissed = (
        _counts(evidence.table.given.take(positions[side][-LATEST:]), wording.source)
        for side in (anomaly, ~anomaly)
    )
    hits, misses = found[words], dismissed[words]
    share, usual = hits / found.rows, np.fmax(counts, 1) / wording.words.rows
    cleared = (misses > 0) & (misses / dismissed.rows >= share / 2)
    ratios = np.where(cleared | (share < ENRICHED * usual), 1, share / usual)
    return hits * np.log(ratios), cleared


def _counts(table: Table, name: str) -> Counts:
    texts = Texts.of(table, name)
    bag = bags(tokenise(texts.distinct))
    return Counts.of(bag.words, holders(bag, texts.rows), len(table))


def _spans(tokens: Tokens, bag: Bags, chosen: list[int]) -> tuple[Span, ...]:
    """Where each word first stands, in characters. Words that touch or overlap are joined."""
    characters = np.append(0, np.cumsum(tokens.data & 0xC0 != 0x80))
    spans: list[Span] = []
    for start, stop in sorted(characters[tokens.spans[bag.firsts[chosen]]].tolist()):
        if spans and start <= spans[-1][1]:
            start = spans.pop()[0]
        spans.append((start, stop))
    return tuple(spans)
