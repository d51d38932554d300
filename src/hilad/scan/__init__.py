"""Go through Parquet files piece by piece, here or on any executor, in bounded memory."""

from hilad.scan.passes import Found, gather, read_column, scored, sealed, search
from hilad.scan.scorer import Scorer
from hilad.scan.source import ParquetSource, names_many, to_scan

__all__ = [
    "Found",
    "ParquetSource",
    "Scorer",
    "gather",
    "names_many",
    "read_column",
    "scored",
    "sealed",
    "search",
    "to_scan",
]
