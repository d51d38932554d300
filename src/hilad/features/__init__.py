"""From typed columns to the numbers that learners see: derivers, then the encoder."""

from hilad.features.context import Context, find_context
from hilad.features.derivers import Deriver, Derivers
from hilad.features.encoder import Encoder, Feature, Features, Role

__all__ = [
    "Context",
    "Deriver",
    "Derivers",
    "Encoder",
    "Feature",
    "Features",
    "Role",
    "find_context",
]
