"""From typed columns to the numbers that learners see: derivers, then the encoder."""

from hilad.features.derivers import Deriver, Derivers
from hilad.features.encoder import Encoder, Feature, Features, Role

__all__ = ["Deriver", "Derivers", "Encoder", "Feature", "Features", "Role"]
