"""The replacement policies by name."""

from collections.abc import Callable
from functools import partial

from hilad.drift.monitor import TO_REPLACE, Monitor
from hilad.drift.released import ReleasedMonitor
from hilad.features import Derivers, Features
from hilad.table import Table

POLICIES: dict[str, Callable[[Table, Features, Derivers, int], Monitor]] = {
    **{name: partial(Monitor, policy=name) for name in TO_REPLACE},
    "kl-released": ReleasedMonitor,
}
