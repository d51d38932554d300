"""The tests that a rule is made of. Each reads as text, as SQL and as one bool per row."""

from dataclasses import dataclass

import numpy as np

from hilad.compute import Bools
from hilad.table import Column, Table


@dataclass(frozen=True)
class Condition:
    column: Column
    above: bool
    threshold: float

    def holds(self, table: Table) -> Bools:
        values = table.numbers(self.column.name)
        return np.asarray(values > self.threshold if self.above else values <= self.threshold)

    def __str__(self) -> str:
        return f"{self.column.name} {'>' if self.above else '<='} {self.threshold:g}"

    def sql(self) -> str:
        name = self.column.name.replace('"', '""')
        return f'"{name}" {">" if self.above else "<="} {self.threshold!r}'
