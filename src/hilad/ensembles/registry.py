"""The ensembles by name."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hilad.ensembles.forest import Forest
from hilad.ensembles.loda import Loda
from hilad.ensembles.precomputed import Precomputed
from hilad.ensembles.trees import IsolationEnsemble, space_ensemble
from hilad.ensembles.votes import Ensemble
from hilad.features.encoder import Features


class Recipe(NamedTuple):
    features: Features
    forest: Forest  # the loop's isolation forest
    rng: np.random.Generator
    feedback: bool  # whether the weights will be learned


ENSEMBLES: dict[str, Callable[[Recipe], Ensemble]] = {
    "iforest": lambda of: IsolationEnsemble(of.forest),
    "hstrees": lambda of: space_ensemble(of.features, of.rng, halves=True, feedback=of.feedback),
    "rsforest": lambda of: space_ensemble(of.features, of.rng, halves=False, feedback=of.feedback),
    "loda": lambda of: Loda(of.features, of.rng),
    "precomputed": lambda of: Precomputed(of.features),
}
