"""Learn from free text: how rare its words are, how it is written, and what it is like."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from hilad.archive import archived
from hilad.compute import Bools, Floats, Ints, Singles, generator, in_parallel
from hilad.features import text_tokens
from hilad.features.context import Context
from hilad.features.reduction import Sparse, neighbour_distances
from hilad.features.text_counts import Counts
from hilad.features.text_space import LOG, PROSE, TextSpace
from hilad.features.text_templates import Templates
from hilad.features.text_tokens import Bags, Tokens, bags, tokenise
from hilad.table import Column, Kind, Table, arrow
from hilad.table.derived import Coded, Values
from hilad.table.hashing import Hashes, text_hashes
from hilad.table.prose import Prose
from hilad.table.schema import MOST_TEXTS, SET_BY_OPTION, Derivation

COUNTED = 32_768, 1 << 22  # at most so many rows, and about so many bytes, give the word counts
STUDIED = 4096, 1 << 20  # and so many different texts the vectors' axes and the templates
GLANCE = 512  # rows that show, at little cost, that prose is no log
REFERENCES = 512
BLOCK_BYTES = 1 << 22
GROUPED, SEVERAL = 0.7, 3  # so many of a log's rows share their template with several others,
SKEWED = 0.5  # and so many have one of the commonest fifth of the templates
COLLAPSE, FEWEST_TEMPLATES = 3, 3  # a category is text if it has so many levels to a template,
MANY_TEXTS, SENTENCE = 50, 6  # or if it has so many levels, of so many words
CROWD = 4  # beside this many other columns, a text that is no log is only a note
NOTE_LENGTH = 0.4  # of a note's vector, so that it takes more verdicts to make it count
ORDINARY = 0.9  # this share of the notes are not odd at all

MEASURES = {
    "rarity": "rarity of words in {}",
    "digits": "share of digits in {}",
    "symbols": "share of symbols in {}",
    "length": "length of {}",
    "capitals": "share of capitals in {}",
    "distance": "distance of {} from its nearest",
}
NOTE_MEASURES = 3  # the first so many make its oddness


class Texts(NamedTuple):
    """A column as each row's place among its different texts, or -1 for a gap."""

    codes: Ints
    distinct: arrow.Cells

    @classmethod
    def of(cls, table: Table, name: str) -> "Texts":
        codes, distinct = table.texts(name)
        return cls(codes.astype(np.int64), distinct)

    @property
    def rows(self) -> Ints:
        """How many hold each text."""
        return arrow.code_counts(self.codes, len(self.distinct))

    def sample(self, most: int, most_bytes: int) -> "Texts":
        """Some of the rows that are no gaps, with their texts in random order."""
        filled = self.codes[self.codes >= 0]
        usual = len(arrow.text_bytes(self.distinct)) / max(len(self.distinct), 1)
        size = min(len(filled), most, int(most_bytes / max(usual, 1)) + 64)
        drawn = generator(0, "texts").choice(filled, size, replace=False)
        codes, chosen = arrow.encode(arrow.from_numpy(drawn))
        return Texts(codes.astype(np.int64), self.distinct.take(chosen))

    def blocks(self) -> list[slice]:
        sizes = np.cumsum(arrow.text_sizes(self.distinct) + 64)
        cuts = np.flatnonzero(np.diff(sizes // BLOCK_BYTES)) + 1
        return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(sizes)])]


def holders(bag: Bags, rows: Ints) -> Floats:
    """How many rows hold each word, given how many hold each text."""
    return np.bincount(bag.places, np.repeat(rows, np.diff(bag.edges)), len(bag.words)).astype(
        float
    )


@archived()
class Oddness(NamedTuple):
    """The highest of several measures, each in its own standard deviations, above what is ordinary.

    Being 0 for most rows, it does not blur what the other columns say of them.
    """

    centres: Floats
    spreads: Floats
    ordinary: float

    @classmethod
    def fit(cls, measured: Floats) -> "Oddness":
        centres, spreads = np.median(measured, axis=1), measured.std(axis=1).clip(min=0.01)
        return cls(
            centres, spreads, float(np.quantile(cls(centres, spreads, 0)(measured), ORDINARY))
        )

    def __call__(self, measured: Floats) -> Floats:
        highest = np.arcsinh(((measured.T - self.centres) / self.spreads).max(axis=1))
        return np.asarray((highest - self.ordinary).clip(min=0).round(3)[None])


@archived()
@dataclass(frozen=True, eq=False)
class Wording:
    """The measures and the vector of one column of text.

    On a stream the rows go by the counts from before them, and are then counted too.
    """

    source: str
    measures: tuple[str, ...]
    words: Counts
    counted: Counts  # the first rows' texts, whose words do not count as their own company
    space: TextSpace
    references: Singles
    oddness: Oddness | None = None  # of a note: the one column that its measures make
    stands_for: tuple[str, ...] = ()
    stream: bool = False
    started: bool = False  # the first rows, which are counted already, have been derived

    @classmethod
    def fit(cls, name: str, texts: Texts, others: int, templates: Templates | None) -> "Wording":
        """`others` is the number of other columns, which a note must not drown."""
        sample = texts.sample(*COUNTED)
        bag, rows = bags(tokenise(sample.distinct)), sample.rows
        words = Counts.of(bag.words, holders(bag, rows), rows.sum())
        counted = Counts.of(text_hashes(sample.distinct), np.ones(len(rows)), rows.sum())
        some, drawn = sample.distinct[: STUDIED[0]], sample.codes[: STUDIED[0]]
        bag = bags(tokens := tokenise(some))
        if templates:  # one text of each, so that a rare error weighs as much as a heartbeat
            each = np.unique(templates(some).codes, return_index=True)[1]
            examples = tokenise(arrow.take(some, each))
            space = TextSpace.fit(examples, bags(examples), LOG)
        else:
            space = TextSpace.fit(tokens, bag, PROSE)
        vectors = space.vectors(tokens, bag)
        wording = cls(name, tuple(MEASURES), words, counted, space, vectors[drawn[:REFERENCES]])
        if templates or others < CROWD:
            return wording
        note = replace(wording, measures=wording.measures[:NOTE_MEASURES], references=vectors[:0])
        return replace(
            note, oddness=Oddness.fit(note._measured(some, tokens, bag, vectors)[:, drawn])
        )

    @property
    def columns(self) -> tuple[Column, ...]:
        plain = Derivation((self.source,))
        vector = replace(plain, dimensions=self.space.dimensions)
        names = ["oddness of {}"] if self.oddness else [MEASURES[each] for each in self.measures]
        return (
            *(Column(name.format(self.source), Kind.NUMBER, derivation=plain) for name in names),
            Column(f"vector of {self.source}", Kind.NUMBER, derivation=vector),
        )

    def derive(self, table: Table) -> tuple[list[Values], Self]:
        texts = Texts.of(table, self.source)
        blocks, rows, counting = texts.blocks(), texts.rows, self.stream and self.started
        # A gap's code picks the last place.
        measured = np.full((len(self.measures), len(rows) + 1), np.nan)
        vectors = np.zeros((len(rows) + 1, self.space.dimensions), np.float32)
        news: dict[int, tuple[Hashes, Floats]] = {}

        def fill(first: int, last: int) -> None:
            for block in blocks[first:last]:
                bag = bags(tokens := tokenise(some := texts.distinct[block]))
                vectors[block] = self.space.vectors(tokens, bag)
                measured[:, block] = self._measured(some, tokens, bag, vectors[block])
                if self.oddness:
                    vectors[block] *= NOTE_LENGTH
                if counting:
                    news[block.start] = bag.words, holders(bag, rows[block])

        in_parallel(fill, len(blocks), 1)
        if self.oddness:
            measured = self.oddness(measured)
        # Where no text repeats, the rows are in place already.
        in_place = len(rows) == len(table)
        vectors = vectors[:-1] if in_place else vectors[texts.codes]
        values: list[Values] = [*measured.take(texts.codes, axis=1), vectors]
        if not counting:
            return values, replace(self, started=True) if self.stream else self
        keys, counts = map(np.concatenate, zip(*(news[b.start] for b in blocks), strict=True))
        return values, replace(self, words=self.words.after(keys, counts, int(rows.sum())))

    def is_counted(self, texts: arrow.Cells) -> Bools:
        return self.counted[text_hashes(texts)] > 0

    def _measured(self, texts: arrow.Cells, tokens: Tokens, bag: Bags, vectors: Singles) -> Floats:
        counts, sizes = self.words[bag.words], np.fmax(np.diff(bag.edges), 1)
        each = self.words.rarity(counts), self.words.rarity(counts - 1)
        ones = Sparse(np.ones(len(bag.places), np.float32), bag.places, bag.edges)
        sums = ones.times(np.column_stack(each).astype(np.float32)).T
        length = tokens.characters.sum(axis=1)
        shares = tokens.characters.T / np.fmax(length, 1)
        found = {
            "rarity": np.where(self.is_counted(texts), sums[1], sums[0]) / sizes,
            "length": length,
            "digits": shares[text_tokens.DIGIT],
            "capitals": shares[text_tokens.CAPITAL],
            "symbols": shares[text_tokens.SYMBOL],
        }
        if "distance" in self.measures:
            found["distance"] = neighbour_distances(vectors, self.references)
        return np.array([found[measure] for measure in self.measures], np.float64).round(3)


@archived()
@dataclass(frozen=True, eq=False)
class Templating:
    """A message's template, and how rare that is. A stream's counts move as in `Wording`."""

    source: str
    templates: Templates
    counts: Counts
    stream: bool = False
    started: bool = False

    @classmethod
    def fit(cls, name: str, texts: Texts, stream: bool) -> "Templating | None":
        """None unless templates group the rows as they do a log's."""
        for most, grouped in ((GLANCE, GROUPED / 4), (STUDIED[0], GROUPED)):
            sample = texts.sample(most, STUDIED[1])
            templates = Templates.fit(sample.distinct)
            _, rows = _tally(templates(sample.distinct), sample.rows)
            if len(rows) < 2 or rows[rows >= SEVERAL].sum() < grouped * rows.sum():
                return None
        if np.sort(rows)[::-1][: 1 + len(rows) // 5].sum() < SKEWED * rows.sum():
            return None
        sample = texts.sample(*COUNTED)
        keys, rows = _tally(templates(sample.distinct), sample.rows)
        return cls(name, templates, Counts.of(keys, rows, rows.sum()), stream)

    @property
    def columns(self) -> tuple[Column, Column]:
        derivation = Derivation((self.source,))
        return (
            Column(f"template of {self.source}", Kind.CATEGORY, derivation=derivation),
            Column(f"rarity of template of {self.source}", Kind.NUMBER, derivation=derivation),
        )

    @property
    def stands_for(self) -> tuple[str]:
        """The template is for rules and reasons. A flag for each would drown the other columns."""
        return (self.columns[0].name,)

    def derive(self, table: Table) -> tuple[list[Values], Self]:
        texts = Texts.of(table, self.source)
        keys, rows = _tally(coded := self.templates(texts.distinct), texts.rows)
        codes = np.append(coded.codes, np.int32(-1))[texts.codes]
        rarities = self.counts.rarity(np.fmax(self.counts[keys], 1)).round(3)
        values: list[Values] = [Coded(codes, coded.levels), np.append(rarities, np.nan)[codes]]
        if not (self.stream and self.started):
            return values, replace(self, started=True) if self.stream else self
        return values, replace(self, counts=self.counts.after(keys, rows, int(rows.sum())))


def _tally(templates: Coded, rows: Ints) -> tuple[Hashes, Floats]:
    keys = text_hashes(arrow.from_texts(templates.levels))
    return keys, np.bincount(templates.codes, rows, len(keys)).astype(float)


def plan_text(table: Table, context: Context, stream: bool) -> Iterator[Wording | Templating]:
    """For each column of free text, and for categories that hold messages."""
    learned, series, planned = table.schema.learned, context.series or (), 0
    texts = [column for column in learned if column.kind is Kind.TEXT]
    for column in chain(
        texts, (c for c in learned if c.name not in series and _is_wordy(table, c))
    ):
        name, free = column.name, column.kind is Kind.TEXT
        if not free and planned >= MOST_TEXTS:
            return
        cells = Texts.of(table, name)
        log = Templating.fit(name, cells, stream)
        kinds = len(log.counts.keys) if log else 0
        collapses = FEWEST_TEMPLATES <= kinds <= len(cells.distinct) / COLLAPSE
        if free or collapses or _has_many_texts(cells):
            wording = Wording.fit(name, cells, len(learned) - 1, log.templates if log else None)
            planned += 1
            yield replace(wording, stands_for=(name,) if collapses else (), stream=stream)
            # Where each level is its own template, the category says it all.
            if log and (free or collapses):
                yield log


def _is_wordy(table: Table, column: Column) -> bool:
    if column.kind is not Kind.CATEGORY or column.numbered or column.why == SET_BY_OPTION:
        return False
    levels = table.categories(column.name)[1]
    if len(levels) < COLLAPSE * FEWEST_TEMPLATES:
        return False
    prose = Prose.of(levels[:: 1 + len(levels) // 256])
    return prose.technical or (prose.wordy and prose.length >= 3)


def _has_many_texts(cells: Texts) -> bool:
    """Whether a wordy category holds messages or requests, rather than the names of things."""
    if len(cells.distinct) < MANY_TEXTS:
        return False
    prose = Prose.of(arrow.sample(cells.distinct, 256).to_pylist())
    return prose.technical or prose.length >= SENTENCE
