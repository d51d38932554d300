"""Texts as short vectors, which are close where the texts share telling words or spellings."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hilad.archive import archived
from hilad.compute import Singles, generator, highest
from hilad.features.reduction import Sparse, principal_axes, unit
from hilad.features.text_tokens import GRAM_BITS, Bags, Places, Tokens, grams

SKETCH = 16  # random directions, which keep apart what is too rare to make a topic
SKETCH_SHARE = 0.25  # of a vector's squared length
MOST_GRAMS = 8192
DIRECTIONS = 4093


class Recipe(NamedTuple):
    topics: int  # leading singular vectors of the TF-IDF matrix
    power: float  # of the inverse document frequency


# In prose the common words are grammar. In a log they are such as "error", and tell the most.
PROSE, LOG = Recipe(48, 2.5), Recipe(24, 0.5)


@archived()
@dataclass(frozen=True, eq=False)
class TextSpace:
    """A word is itself and its letter triples, and a text is its words, each by its rarity."""

    grams: Places  # those that several texts hold
    axes: NDArray[np.float16]  # (grams + 1, topics)
    rarities: Singles  # of each gram, and last of any other

    @classmethod
    def fit(cls, tokens: Tokens, bags: Bags, recipe: Recipe) -> "TextSpace":
        texts = len(bags.edges) - 1
        holders = np.bincount(bags.places, minlength=len(bags.words))
        numbers, edges = grams(tokens, bags.firsts)
        known, places = np.unique(numbers, return_inverse=True)
        counts = np.bincount(places, np.repeat(holders, np.diff(edges)), len(known))
        kept = highest(counts.astype(np.float64), MOST_GRAMS, counts > 1)
        rarities = (
            1 + np.log((1 + texts) / (1 + np.append(counts[kept], 1).clip(max=texts)))
        ) ** recipe.power
        space = cls(known[kept], np.empty((0, 0), np.float16), rarities.astype(np.float32))
        spelled, weights = space._spelled(numbers, edges)
        weights, owners = weights[bags.places], np.repeat(np.arange(texts), np.diff(bags.edges))
        weights /= np.sqrt(np.bincount(owners, weights**2, texts))[owners]
        worded, width = Sparse(weights, bags.places, bags.edges), len(kept) + 1

        def gram(axes: Singles) -> Singles:
            axes[-1] = 0  # unknown grams have nothing in common
            topics = worded.times(spelled.times(axes))
            back = spelled.transposed_times(worded.transposed_times(topics, len(holders)), width)
            back[-1] = 0
            return back

        axes = principal_axes(gram, width, recipe.topics)
        return cls(space.grams, axes.astype(np.float16), space.rarities)

    @property
    def dimensions(self) -> int:
        return int(self.axes.shape[1]) + SKETCH

    @cached_property
    def _places(self) -> NDArray[np.int16]:
        places = np.full(1 << GRAM_BITS, len(self.grams), np.int16)
        places[self.grams] = np.arange(len(self.grams))
        return places

    @cached_property
    def _axes(self) -> Singles:
        return self.axes.astype(np.float32)

    def _spelled(self, numbers: Places, edges: NDArray[np.int64]) -> tuple[Sparse, Singles]:
        """Words by grams, in rows of length 1, and each word's weight."""
        places, sizes = self._places[numbers].astype(np.int32), np.diff(edges)
        # A word's letter triples together weigh as much as the word itself.
        values = self.rarities[places] / np.repeat(np.sqrt(np.fmax(sizes - 1, 1)), sizes)
        values[edges[:-1]] = self.rarities[places[edges[:-1]]]
        owners = np.repeat(np.arange(len(sizes)), sizes)
        weights = np.sqrt(np.bincount(owners, values**2, len(sizes)))
        values = (values / weights[owners]).astype(np.float32)
        return Sparse(values, places, edges), weights.astype(np.float32)

    def vectors(self, tokens: Tokens, bags: Bags) -> Singles:
        """(texts, dimensions), each of length 1 at most."""
        numbers, edges = grams(tokens, bags.firsts)
        spelled, weights = self._spelled(numbers, edges)
        scattered = spelled._replace(places=numbers % np.int32(DIRECTIONS))
        words = np.hstack([spelled.times(self._axes), scattered.times(_directions())])
        sums = Sparse(weights[bags.places], bags.places, bags.edges).times(words)
        sums[:, :-SKETCH] = unit(sums[:, :-SKETCH]) * np.float32((1 - SKETCH_SHARE) ** 0.5)
        sums[:, -SKETCH:] = unit(sums[:, -SKETCH:]) * np.float32(SKETCH_SHARE**0.5)
        return sums


@cache
def _directions() -> Singles:
    return generator(0, "sketch").standard_normal((DIRECTIONS, SKETCH), np.float32)
