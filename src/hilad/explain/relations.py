"""Find the values that the rest of a row does not account for."""

from typing import NamedTuple

import numpy as np

from hilad.compute import Bools, Floats, Ints
from hilad.explain.tails import Tails

TAMED = 4.0  # standard deviations: no sampled value weighs more in the fit
TRIMMED = 0.04  # of the sample: the rows that fit worst, and may be anomalies themselves
RIDGE = 1e-3
FLAT_VARIANCE = 0.1  # assumed of an axis that never varies in the sample
SUSPECT = 2.5  # standard deviations
MOST_SUSPECTS = 4
INFORMED = 0.7  # of an axis's variance: the most that may be left for another to be named


class Misfit(NamedTuple):
    axis: int
    strength: float
    expected: float
    spread: float
    witness: int | None  # the axis that does most to set the expected value, if any


class Relations:
    """The linear relations among the axes of a sample of shape (axes, rows)."""

    def __init__(self, sample: Floats) -> None:
        axes, rows = sample.shape
        tamed = np.clip(sample, -TAMED, TAMED)
        self._fit(tamed)
        centred = tamed - self._mean[:, None]
        distances = np.einsum("ar,ar->r", centred, self._precision @ centred)
        self._fit(tamed[:, np.argsort(distances)[: rows - int(TRIMMED * rows)]])
        # A row from outside the sample fits this much worse than those inside.
        self._optimism = rows / max(rows - axes, 1)
        residuals = self._precision @ (sample - self._mean[:, None])
        self._tails = Tails(residuals / np.diag(self._precision)[:, None] * self._optimism)

    def _fit(self, sample: Floats) -> None:
        self._mean = sample.mean(axis=1)
        centred = sample - self._mean[:, None]
        covariance = centred @ centred.T / sample.shape[1]
        self._variances = variances = np.diag(covariance)
        ridge = np.where(variances > 1e-9, RIDGE * variances, FLAT_VARIANCE)
        self._precision = np.linalg.inv(covariance + np.diag(ridge))

    def misfits(self, point: Floats, unknown: Bools) -> list[Misfit]:
        """One wrong value spoils its partners' residuals too. So the worst is replaced by what the
        others expect, and then the worst that remains."""
        precision, centred = self._precision, np.where(unknown, 0, point - self._mean)
        own, freed, suspects = np.diag(precision), np.flatnonzero(unknown), 0
        mended, _ = self._mended(centred, freed)
        while suspects < MOST_SUSPECTS and len(freed) < len(point):
            residuals = abs(precision @ mended) / np.sqrt(own)
            residuals[freed] = 0
            if residuals.max() < SUSPECT:
                break
            freed, suspects = np.append(freed, residuals.argmax()), suspects + 1
            mended, variances = self._mended(centred, freed)
        if not suspects:
            return []
        blamed, spreads = freed[-suspects:], np.sqrt(variances[-suspects:])
        # Rescaled to the case in which all other values are known, as they were in the sample.
        residuals = np.zeros(len(point))
        residuals[blamed] = (centred - mended)[blamed] / spreads / np.sqrt(own[blamed])
        surprises, expected = self._tails.surprise(residuals), self._mean + mended
        pulls = abs(precision[blamed]) * (abs(mended) + 1 / np.sqrt(own))
        pulls[:, freed] = 0
        informed = spreads**2 < INFORMED * self._variances[blamed]
        witnesses = [
            int(pull.argmax()) if told else None for pull, told in zip(pulls, informed, strict=True)
        ]
        return [
            Misfit(axis, surprises[axis], expected[axis], spread * self._optimism, witness)
            for axis, spread, witness in zip(blamed.tolist(), spreads, witnesses, strict=True)
        ]

    def _mended(self, centred: Floats, freed: Ints) -> tuple[Floats, Floats]:
        """The point with some values as the others expect them, and those values' variances."""
        mended = centred.copy()
        mended[freed] = 0
        covariance = np.linalg.inv(self._precision[np.ix_(freed, freed)])
        mended[freed] = -covariance @ (self._precision[freed] @ mended)
        return mended, np.diag(covariance)
