"""Go through Parquet files piece by piece, here or on any executor, in bounded memory."""

from hilad.scan.passes import Found, gather, scored, sealed, search
from hilad.scan.scorer import Scorer
from hilad.scan.source import ParquetSource, names_many, to_scan

__all__ = [
    "Found",
    "ParquetSource",
    "Scorer",
    "gather",
    "names_many",
    "scored",
    "sealed",
    "search",
    "to_scan",
]
