"""Cut texts into words, in any script and with no dictionary.

A word is a run of letters and digits, or one symbol. Case makes no difference, and neither does
which digits a number has. Scripts without spaces give each run of two or four characters instead.
"""

import unicodedata
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilad.compute import Ints, kernel
from hilad.features.trails import group
from hilad.table import arrow
from hilad.table.hashing import Hashes
from hilad.table.prose import IDEOGRAPHS, UNSPACED_LETTERS

Bytes = NDArray[np.uint8]
Places = NDArray[np.int32]

SPACE, SYMBOL, IDEOGRAPH, UNSPACED, LETTER, CAPITAL, DIGIT = range(7)
CODE = np.uint64(0x9E3779B97F4A7C15)  # the one word for all such as 3fa85f64 and R2D2
UNSPACED_RUN = 4  # letters that stand in for a word, as two ideographs do
GRAM_BITS = 20
LONGEST_SPELLED = 24  # characters of a word that give letter triples

_TABULATED = 0x20000  # nearly all later characters are ideographs
_SEED, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x9FB21C651E98DF25)
_ZERO = ord("0")
_whole: Any = np.int64  # in a kernel, `int` leaves a byte unsigned


class Tokens(NamedTuple):
    """Every word of some texts, in order. Text `i` has those from `edges[i]` to `edges[i + 1]`."""

    hashes: Hashes
    spans: Places  # (words, 2): where each starts and stops in `data`
    edges: Ints
    characters: Places  # (texts, classes): how many of each class
    data: Bytes
    alphabet: Places


class Bags(NamedTuple):
    """The different words of each text, as places among `words`."""

    places: Places
    edges: Ints
    words: Hashes
    firsts: Ints  # a token of each word


def character_class(character: str) -> int:
    category, point = unicodedata.category(character), ord(character)
    if character.isspace():
        return SPACE
    if category == "Nd":
        return DIGIT
    if category[0] not in "LM":
        return SYMBOL
    if point >= UNSPACED_LETTERS[0][0]:
        for kind, ranges in ((IDEOGRAPH, IDEOGRAPHS), (UNSPACED, UNSPACED_LETTERS)):
            if any(low <= point <= high for low, high in ranges):
                return kind
    return CAPITAL if category == "Lu" else LETTER


@cache
def _page(number: int) -> list[int]:
    """For 4,096 code points: the folded character times 8, plus its class."""
    characters = list(map(chr, range(number << 12, (number + 1) << 12)))
    return [
        8 * (_ZERO if kind == DIGIT else ord(character.lower()[0])) + kind
        for character, kind in zip(characters, map(character_class, characters), strict=True)
    ]


@cache
def _alphabet(pages: frozenset[int]) -> Places:
    entries = np.zeros((_TABULATED >> 12, 1 << 12), np.int32)
    for number in pages:
        entries[number] = _page(number)
    return entries.ravel()


def _alphabet_of(data: Bytes) -> Places:
    """Asking Python about every character is slow, and a first byte tells the page."""
    leads = np.flatnonzero(np.bincount(data[data >= 0xE0])) if data.max(initial=0) >= 0xE0 else ()
    pages = {0, *(int(lead) - 0xE0 for lead in leads if lead < 0xF0)}
    return _alphabet(frozenset(pages | set(range(16, 32) if 0xF0 in leads else ())))


def tokenise(texts: arrow.Cells) -> Tokens:
    data, edges = arrow.utf8(texts)
    alphabet = _alphabet_of(data)
    hashes, spans = np.empty(len(data), np.uint64), np.empty((len(data), 2), np.int32)
    ends, characters = np.zeros(len(edges), np.int64), np.zeros((len(edges) - 1, 7), np.int32)
    count = _tokenise(data, edges, alphabet, hashes, spans, ends, characters)
    return Tokens(hashes[:count], spans[:count], ends, characters, data, alphabet)


def bags(tokens: Tokens) -> Bags:
    codes, count = group(tokens.hashes)
    places, edges = np.empty(len(codes), np.int32), np.zeros_like(tokens.edges)
    firsts, latest = np.empty(count, np.int64), np.full(count, -1, np.int32)
    size = _distinct(codes, tokens.edges, latest, places, edges, firsts)
    return Bags(places[:size], edges, tokens.hashes[firsts], firsts)


def grams(tokens: Tokens, chosen: Ints) -> tuple[Places, Ints]:
    """For some tokens, numbers for the word itself and then for its letter triples, with edges."""
    hashes, spans = tokens.hashes[chosen], tokens.spans[chosen]
    out = np.empty(len(hashes) * (LONGEST_SPELLED + 1), np.int32)
    ends = np.zeros(len(hashes) + 1, np.int64)
    _grams(tokens.data, tokens.alphabet, hashes, spans, out, ends)
    return out[: ends[-1]], ends


@kernel
def _read(data: Bytes, alphabet: Places, at: int) -> tuple[int, int, int]:
    """The folded character at a byte, its class, and the byte after it."""
    point, size = _whole(data[at]), 1
    if point >= 0x80:
        size = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
        point &= 0xFF >> (size + 1)
        for following in range(at + 1, at + size):
            point = point << 6 | data[following] & 0x3F
        if point >= _TABULATED:
            return point, IDEOGRAPH, at + size
    entry = _whole(alphabet[point])
    return entry >> 3, entry & 7, at + size


@kernel
def _mixed(state: np.uint64, point: int) -> np.uint64:
    return (state ^ np.uint64(point)) * _PRIME


@kernel
def _finished(state: np.uint64) -> np.uint64:
    return (state ^ state >> np.uint64(32)) * _PRIME | np.uint64(1)


@kernel
def _tokenise(
    data: Bytes,
    edges: Ints,
    alphabet: Places,
    hashes: Hashes,
    spans: Places,
    ends: Ints,
    characters: Places,
) -> int:
    count = 0
    for text in range(len(edges) - 1):
        at, end, run = edges[text], edges[text + 1], SPACE
        while at < end:
            if data[at] == 32:
                characters[text, SPACE] += 1
                at, run = at + 1, SPACE
                continue
            start = at
            point, kind, at = _read(data, alphabet, at)
            characters[text, kind] += 1
            opens, run, stop, state = kind != run, kind, at, _mixed(_SEED, point)
            if kind == SPACE:
                continue
            if kind >= LETTER:
                digit, changes, size = kind == DIGIT, 0, 1
                hexadecimal = digit or 97 <= point <= 102
                while at < end:
                    point = _whole(data[at])
                    if point < 0x80:  # spelled out, as it is most of the work
                        point, kind, after = alphabet[point] >> 3, alphabet[point] & 7, at + 1
                    else:
                        point, kind, after = _read(data, alphabet, at)
                    if kind < LETTER:
                        break
                    characters[text, kind] += 1
                    changes += digit != (kind == DIGIT)
                    digit, state, at, size = kind == DIGIT, _mixed(state, point), after, size + 1
                    hexadecimal &= digit | (97 <= point <= 102) | (point == 120)
                code = changes >= 3 or (changes > 0 and hexadecimal and size >= 4)
                stop, state = at, CODE if code else _finished(state)
            else:
                size, width = 1, 1 if kind == SYMBOL else 2 if kind == IDEOGRAPH else UNSPACED_RUN
                while size < width and stop < end:
                    point, following, after = _read(data, alphabet, stop)
                    if following != kind:
                        break
                    state, stop, size = _mixed(state, point), after, size + 1
                if size < width and not opens:
                    continue
                state = _finished(state)
            hashes[count], spans[count, 0], spans[count, 1] = state, start, stop
            count += 1
        ends[text + 1] = count
    return count


@kernel
def _distinct(
    codes: Ints, edges: Ints, latest: Places, places: Places, ends: Ints, firsts: Ints
) -> int:
    """`latest` is, for each word, the last text so far to have it."""
    size = 0
    for text in range(len(edges) - 1):
        for token in range(edges[text], edges[text + 1]):
            word = codes[token]
            if latest[word] != text:
                if latest[word] < 0:
                    firsts[word] = token
                latest[word], places[size] = text, word
                size += 1
        ends[text + 1] = size
    return size


@kernel
def _grams(
    data: Bytes, alphabet: Places, hashes: Hashes, spans: Places, out: Places, ends: Ints
) -> None:
    count, shift = 0, np.uint64(64 - GRAM_BITS)
    for word in range(len(hashes)):
        out[count] = hashes[word] >> shift
        count += 1
        at, stop = _whole(spans[word, 0]), _whole(spans[word, 1])
        before, (own, kind, at) = 0, _read(data, alphabet, at)
        spelled = hashes[word] != CODE and at < stop and kind != UNSPACED
        while spelled and own and count - ends[word] <= LONGEST_SPELLED:
            following = 0
            if at < stop:
                following, _, at = _read(data, alphabet, at)
            state = _mixed(CODE, own)
            if kind != IDEOGRAPH:  # which has a meaning by itself
                state = _mixed(_finished(_mixed(_finished(state), before)), following)
            out[count] = _finished(state) >> shift
            before, own, count = own, following, count + 1
        ends[word + 1] = count
