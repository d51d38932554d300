"""The loop as a scikit-learn outlier detector, with that library's signs."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from hilad.compute import Floats, Ints
from hilad.errors import SettingsError
from hilad.learners.registry import Factory
from hilad.session import Session
from hilad.session.answers import WORDS

try:
    from sklearn.base import BaseEstimator, OutlierMixin
    from sklearn.utils import check_consistent_length, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "HiladDetector needs scikit-learn; install hilad with its extra, hilad[sklearn]"
    ) from error

OUTLIER, INLIER = -1, 1


class HiladDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """An outlier detector that learns from whatever labels there are.

    The signs are scikit-learn's, and so the reverse of `hilad.Session`'s: **lower scores are more
    anomalous, -1 is an anomaly and +1 is nominal**. Text, dates and gaps need no preparation.

    Args:
        method: a method's name, or a subclass of `hilad.Learner`.
        ensemble: what the `hilad` and `unsupervised` methods weigh, such as `precomputed`.
        contamination: the share of the training rows that `predict` calls anomalies.
        ignore: columns that are not learned from.
        types: column name to kind, where the guess is wrong.
        entity, time: the columns that tie rows together, where the guess is wrong.
        context: False judges each row by its own cells, and not beside its entities' history.
        random_state: the seed.

    Attributes:
        session_: the fitted `hilad.Session`, for `next`, `explain` and `rules`.
        offset_: `decision_function` is `score_samples` minus this.
        classes_: -1 and +1, which name the columns of `predict_proba`.
    """

    session_: Session
    offset_: float
    classes_: Ints

    def __init__(
        self,
        *,
        method: str | Factory = "bayes",
        ensemble: str = "iforest",
        contamination: float = 0.03,
        ignore: Sequence[str] = (),
        types: Mapping[str, str] | None = None,
        entity: str | Sequence[str] = (),
        time: str | None = None,
        context: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.ensemble = ensemble
        self.contamination = contamination
        self.ignore = ignore
        self.types = types
        self.entity = entity
        self.time = time
        self.context = context
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Study the rows, and learn from any labels.

        Args:
            X: an array or a data frame.
            y: per row -1, True or "anomaly"; +1, False or "nominal"; or for no label 0, NaN or
                None. In a `y` of only 0s and 1s, 1 is an anomaly and 0 nominal, as in PyOD.
                Any other `y` is ignored with a warning.
        """
        share, seed = self.contamination, self.random_state
        if not (isinstance(share, Real) and 0 < float(share) <= 0.5):
            raise SettingsError(f"contamination must be above 0 and at most 0.5, not {share!r}")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        self.session_ = Session(
            (table := self._checked(X, reset=True)),
            method=self.method,
            ensemble=self.ensemble,
            seed=seed,
            labels=None if y is None else _labels(table, y),
            ignore=self.ignore,
            types=self.types,
            entity=self.entity,
            time=self.time,
            context=self.context,
        )
        self.offset_ = float(np.quantile(-self.session_.scores(), share))
        self.classes_ = np.array([OUTLIER, INLIER])
        return self

    def score_samples(self, X: Any) -> Floats:
        """One score per row. Lower is more anomalous."""
        check_is_fitted(self, "offset_")
        return -self.session_.score(self._checked(X, reset=False))

    def decision_function(self, X: Any) -> Floats:
        """One score per row: negative for an anomaly."""
        return self.score_samples(X) - self.offset_

    def predict_proba(self, X: Any) -> Floats:
        """Shape (rows, 2), in the order of `classes_`: first the probability of an anomaly.

        It comes from the labels. `predict` goes by `contamination` instead, so they may disagree.
        """
        check_is_fitted(self, "offset_")
        chances = self.session_.model(frozen=False).probability(self._checked(X, reset=False))
        return np.column_stack([chances, 1 - chances])

    def predict(self, X: Any) -> Ints:
        """-1 for an anomaly and +1 for a nominal row."""
        return np.where(self.decision_function(X) < 0, OUTLIER, INLIER)

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """`fit`, then `predict`. Unlike the inherited method, it passes the labels on."""
        return self.fit(X, y).predict(X)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        if hasattr(X, "columns"):  # a frame keeps its columns' types
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _labels(table: Any, y: Any) -> dict[int, bool]:
    given = np.asarray(y, object if isinstance(y, Sequence) else None).ravel()
    check_consistent_length(table, given)
    signs = np.array(list(map(_sign, given)) if given.dtype.kind not in "iuf" else given, float)
    present = set(np.unique(signs[~np.isnan(signs)]).tolist())
    if present == {0, 1}:
        signs = INLIER - 2 * signs
    elif present - {OUTLIER, 0, INLIER}:
        warnings.warn(
            "y is ignored: give -1 or True for an anomaly, +1 or False for a nominal row and NaN "
            "for no label",
            stacklevel=3,
        )
        return {}
    return {row: bool(signs[row] == OUTLIER) for row in np.flatnonzero(abs(signs) == 1).tolist()}


def _sign(label: object) -> float:
    """A label as a number: NaN for a gap, and infinity for a word that is no verdict."""
    if isinstance(label, str) and label.strip():
        label = WORDS.get(label.strip().lower(), np.inf)
    if isinstance(label, bool | np.bool_):
        return OUTLIER if label else INLIER
    return float(label) if isinstance(label, Real) else np.nan
