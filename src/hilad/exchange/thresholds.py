"""Alert on the rows at or above a probability, and say what to expect of that."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from hilad.model.model import Model, Scored
from hilad.table.schema import counted

USUAL_THRESHOLDS = (0.2, 0.5, 0.8)


def expectation(model: Model, min_probability: float) -> dict[str, Any]:
    """`share` of all rows, `precision` and `text`, for rows like the review's."""
    share, precision = model.alerts(min_probability)
    text = f"at a probability of {min_probability:g} or more, expect "
    if precision is None:
        text += "hardly any alerts on rows like the review's"
    else:
        rows = 10 ** max(3, int(np.ceil(-np.log10(share))))
        text += (
            f"{counted(round(share * rows), 'alert')} in {rows:,} rows like the review's, "
            f"with a precision of about {precision:.0%}"
        )
    return {
        "min_probability": min_probability,
        "share": share,
        "precision": precision,
        "text": text,
    }


class Threshold:
    """Lets the alerts through, and counts them."""

    def __init__(self, model: Model, min_probability: float) -> None:
        self._model, self._least = model, min_probability
        self._rows, self._alerts, self._expected = 0, 0, 0.0

    def __call__(self, batches: Iterable[Scored]) -> Iterator[Scored]:
        for batch in batches:
            chances = self._model.calibrated(batch.scores)
            alerting = np.flatnonzero(chances >= self._least)
            self._rows, self._alerts = self._rows + len(chances), self._alerts + len(alerting)
            self._expected += float(chances[alerting].sum())
            yield batch.take(alerting)

    def __str__(self) -> str:
        text = (
            f"{counted(self._alerts, 'alert')} in {counted(self._rows, 'row')} "
            f"at a probability of {self._least:g} or more"
        )
        if self._alerts:
            text += f"; expect a precision of about {self._expected / self._alerts:.0%}"
        usual = self._model.alerts(self._least).share * self._rows
        return f"{text}. As many rows like the review's would give about {usual:,.0f}."
