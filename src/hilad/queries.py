"""Choose a batch of rows to ask about."""

from collections.abc import Callable

from hilad.compute import Ints
from hilad.evidence import Evidence

SHORTLIST = 10

# A strategy takes the shortlist's positions, best first, and gives `count` of them.
STRATEGIES: dict[str, Callable[[Evidence, Ints, int], Ints]] = {
    "top": lambda evidence, shortlist, count: shortlist[:count],
}
