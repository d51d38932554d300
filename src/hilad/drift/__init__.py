"""Notice that a stream has changed, renew the trees that it outdated, and say what moved."""

from hilad.drift.columns import ColumnShift
from hilad.drift.monitor import DriftReport, Monitor
from hilad.drift.policies import POLICIES

__all__ = ["POLICIES", "ColumnShift", "DriftReport", "Monitor"]
