"""Check a loaded model before it runs. Kernels test no index, so here stands what they assume.

A checksum shows only that a file is as it was written. Whatever NumPy or Python would refuse on
their own is left to a trial with one row.
"""

from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from hilad.archive import ArchiveError
from hilad.ensembles.forest import Forest
from hilad.ensembles.loda import MOST_BINS, Loda
from hilad.ensembles.precomputed import Precomputed
from hilad.ensembles.trees import LeafEnsemble
from hilad.features import Derivers, Encoder
from hilad.features.series import Series
from hilad.features.text import Templating, Wording
from hilad.features.text_counts import Counts
from hilad.features.text_space import MOST_GRAMS, TextSpace
from hilad.features.trails import History, Trail
from hilad.features.vectors import Embedding
from hilad.io import read_table
from hilad.learners.bayes.covariance import Covariance
from hilad.learners.bayes.detectors import COUNT, Detectors
from hilad.learners.bayes.learner import BayesScorer
from hilad.learners.bayes.posterior import Mean
from hilad.learners.bayes.space import Space
from hilad.learners.bayes.views import Views, Whitener, _groups
from hilad.learners.bayes.warp import Warp
from hilad.learners.online import OnlineScorer
from hilad.learners.unsupervised import EnsembleScorer

if TYPE_CHECKING:
    from hilad.model.model import Model

ANY = -1  # as a length


def check(model: "Model") -> None:
    """Raises `ArchiveError` unless the parts fit each other."""
    try:
        _are(Derivers, model.derivers)
        for deriver in model.derivers.members:
            _deriver(deriver)
        _scorer(model.scorer, _encoder(model.encoder))
        gaps = read_table({name: [None] for name in model.schema.names}, schema=model.schema)
        with np.errstate(all="ignore"):
            _require(np.isfinite(model.calibrated(model(gaps))).all())
            model.alerts(0.5)
    except MemoryError:
        raise
    except Exception as error:
        raise ArchiveError(f"its parts do not fit ({error!r})") from error


def _require(sound: object) -> None:
    if not sound:
        raise ValueError("unsound")


def _are(cls: type, *values: object) -> None:
    _require(all(type(value) is cls for value in values))


def _array(value: Any, dtype: type, *shape: int) -> int:
    """Returns its length."""
    _require(type(value) is np.ndarray and value.dtype == dtype)
    _require(all(want in (ANY, size) for want, size in zip(shape, value.shape, strict=True)))
    return len(value)


def _below(indices: Any, limit: Any) -> None:
    _require(np.all((indices >= 0) & (indices < limit)))


def _deriver(deriver: object) -> None:
    if isinstance(deriver, History) and (past := deriver.past) is not None:
        _are(Trail, past)
        rows = _array(past.entity, np.uint64, ANY)
        _array(past.time, np.float64, rows)
        _array(past.numbers, np.float64, len(deriver.numbers), rows)
        _array(past.levels, np.uint64, len(deriver.levels), rows)
    match deriver:
        case Series():
            _require(deriver.numbers)
        case Templating():
            _counts(deriver.counts)
        case Wording():
            _counts(deriver.words, deriver.counted)
            _are(TextSpace, space := deriver.space)
            _require((grams := _array(space.grams, np.int32, ANY)) <= MOST_GRAMS)
            _array(space.axes, np.float16, grams + 1, ANY)
            _array(space.rarities, np.float32, grams + 1)
            references = _array(deriver.references, np.float32, ANY, space.dimensions)
            _require(references or "distance" not in deriver.measures)
        case Embedding():
            _array(deriver.basis, np.float32, _array(deriver.centre, np.float32, ANY), ANY)
            _require(_array(deriver.references, np.float32, ANY, deriver.basis.shape[1]))


def _counts(*tallies: Counts) -> None:
    _are(Counts, *tallies)
    for each in tallies:
        _array(each.counts, np.float32, _array(each.keys, np.uint64, ANY))


def _encoder(encoder: Encoder) -> int:
    """Returns the number of features."""
    _are(Encoder, encoder)
    starts = [*accumulate((len(plan.layout) for plan in encoder._plans), initial=0)]
    _require(encoder._starts == starts and len(encoder.layout) == starts[-1] > 0)
    return len(encoder.layout)


def _scorer(scorer: object, width: int) -> None:
    match scorer:
        case BayesScorer(space, mean):
            _mean(mean, _space(space, width))
        case OnlineScorer(forest, costs):
            _array(costs, np.float64, _forest(forest, width))
        case EnsembleScorer(LeafEnsemble() as leaves, _):
            _forest(leaves.forest, width)
            _require(np.array_equal(leaves.starts, leaves.forest.starts))
            _cells(leaves, scorer.weights)
        case EnsembleScorer(Loda() as loda, weights):
            _cells(loda, weights)
            bins = np.diff(loda.starts)
            _require(loda.size == len(bins) and bins.max() <= MOST_BINS)
            _require(_array(loda._axes, np.int64, ANY, ANY) >= loda.size)
            _below(loda._axes, width)
            _array(loda._slopes, np.float64, *loda._axes.shape)
            _array(loda._grids, np.float64, len(loda._axes), 3)
            grids = loda._grids[: loda.size]
            _require(np.isfinite(grids).all() and np.all(np.abs(loda._slopes) <= 1))
            _require(np.all(grids[:, 1] > 0) and np.array_equal(grids[:, 2], bins))
        case _:
            _require(isinstance(scorer, EnsembleScorer) and type(scorer.ensemble) is Precomputed)


def _spans(starts: Any) -> int:
    """Where some runs start, of which none is empty. Returns where the last one stops."""
    _require(_array(starts, np.int64, ANY) > 1 and starts[0] == 0)
    _require(np.all(starts[1:] > starts[:-1]))
    return int(starts[-1])


def _cells(ensemble: LeafEnsemble | Loda, weights: Any) -> None:
    _array(ensemble.values, np.float64, cells := _spans(ensemble.starts))
    _array(ensemble.owners, np.int64, cells)
    _below(ensemble.owners, _array(weights, np.float64, ANY))


def _forest(forest: Forest, width: int) -> int:
    """Returns the number of leaves."""
    _are(Forest, forest)
    leaves = _spans(forest.starts)
    for each in (forest.parent, forest.feature, forest.depth):
        _array(each, np.int32, leaves)
    _array(forest.threshold, np.float32, leaves)
    places = np.arange(leaves) - np.repeat(forest.starts[:-1], np.diff(forest.starts))
    cut = places > 0
    _below(forest.parent[cut], places[cut])
    _below(forest.feature[cut], width)
    return leaves


def _space(space: Space, width: int) -> int:
    """Returns the length of a point."""
    _are(Space, space)
    _are(Detectors, detectors := space._detectors)
    _require(space.width == width and space.side.start == 3 * width <= space.side.stop)
    _require(space.size == space.side.stop + COUNT + 1)
    for views in (space._views, detectors._views):
        _are(Views, views)
        _warps(width, views.ranked, views.standard)
        for whitener in (views.whiten_ranked, views.whiten_standard):
            _are(Whitener, whitener)
            _array(whitener._mean, np.float32, width, 1)
            for matrix, group in zip(whitener._matrices, _groups(whitener._mean), strict=True):
                _array(matrix, np.float32, len(group), len(group))
    _forest(detectors._forest, width)
    _require(references := _array(detectors._references, np.float32, ANY, width))
    _array(detectors._radii, np.float32, references)
    _warps(COUNT - 1, detectors._each)
    _warps(1, detectors._overall)
    return space.size


def _warps(width: int, *warps: Warp) -> None:
    _are(Warp, *warps)
    for knots, heights in warps:
        _array(knots, np.float32, width, ANY)
        _array(heights, np.float32, *knots.shape)
        _require(knots.shape[1] > 1)


def _mean(mean: Mean, size: int) -> None:
    _are(Mean, mean)
    _are(Covariance, mean.covariance)
    _array(mean.trend, np.float32, 1, size)
    _array(mean.anchors, np.float32, size, _array(mean.amounts, np.float32, ANY))
    for view, height, weights in mean.covariance.kernels:
        _require(np.ndim(height) == 0)
        _are(slice, view)
        _array(weights, np.float32, len(range(size)[view]))
    for row, height, rate in mean.covariance.links:
        _require(np.ndim(height) == np.ndim(rate) == 0 and 0 <= row <= size - 2)
