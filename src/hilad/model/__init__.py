"""All that it takes to score a row, apart from the session that learned it."""

from hilad.model.fences import Fences
from hilad.model.model import Model, ScoreRange

__all__ = ["Fences", "Model", "ScoreRange"]
