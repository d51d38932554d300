"""All that it takes to score a row, apart from the session that learned it."""

from hilad.model.fences import Fences
from hilad.model.model import Model
from hilad.model.score_range import ScoreRange

__all__ = ["Fences", "Model", "ScoreRange"]
