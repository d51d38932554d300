"""Which runs a reproduction makes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from hilad.errors import SettingsError, choose
from hilad.evaluation.facts import PaperSet, paper_sets, published_curves
from hilad.evaluation.protocol import BUDGET, Protocol
from hilad.session.settings import whole_number

LARGE_ROWS = 50_000
DRIFTING = ("weather", "electricity", "covtype")
DIVERSITY_BATCH, DIVERSITY_BATCHES = 3, 100
RULES_BUDGET = 500
STRATEGIES = ("diverse", "top", "top-random", "euclidean")
RELEASED = "kl-released"
KL_TESTS, RIVAL_POLICIES = (RELEASED, "kl"), ("fixed", "none")

# A main variant has a published curve, or is `bayes`; a slow one is a side variant that costs many
# times the others; a single one is run once in the paper too. A policy or test for drift keeps its
# seeds on the large sets, as a stream is quick and the differences are small.
Tier = Literal["main", "drift", "side", "slow", "single"]


class Variant(NamedTuple):
    tier: Tier
    terms: dict[str, Any]


def _variant(tier: Tier, method: str, **terms: Any) -> Variant:
    return Variant(tier, {"method": method, **terms})


def _threes(method: str, query: str, **terms: Any) -> Variant:
    return _variant("side", method, batch=DIVERSITY_BATCH, query=query, **terms)


VARIANTS: dict[str, dict[str, Variant]] = {
    "batch": {
        **{name: _variant("main", name) for name in ("bayes", "hilad", "online", "unsupervised")},
        "no prior, uniform start": _variant("side", "hilad-uniform"),
        "no prior, random start": _variant("side", "hilad-random"),
        "online, log-likelihood": _variant("side", "online-loglik"),
        "LODA, feedback": _variant("slow", "hilad", ensemble="loda"),
        "HS-Trees, feedback": _variant("slow", "hilad", ensemble="hstrees", batch=3),
        "HS-Trees": _variant("slow", "unsupervised", ensemble="hstrees"),
        "RS-Forest": _variant("slow", "unsupervised", ensemble="rsforest"),
    },
    "stream": {
        "bayes": _variant("main", "bayes"),
        **{f"hilad {p}": _variant("drift", "hilad", drift=p) for p in KL_TESTS + RIVAL_POLICIES},
        "hilad fixed, diverse": _threes("hilad", "diverse", drift="fixed"),
    },
    "drift": {test: _variant("drift", "unsupervised", drift=test) for test in KL_TESTS},
    "angles": {"uniform": _variant("single", "unsupervised")},
    "diversity": {
        **{f"{m}: {query}": _threes(m, query) for m in ("hilad", "bayes") for query in STRATEGIES},
        **{f"hilad stream: {q}": _threes("hilad", q, drift="fixed") for q in ("diverse", "top")},
    },
    "rules": {name: _variant("slow", name) for name in ("hilad", "bayes")},
}


@dataclass(frozen=True)
class Effort:
    name: str
    seeds: Mapping[Tier, int]
    large_seeds: int  # at most, on the two large sets
    complete: bool = False  # otherwise side variants stop early and leave the large sets out


QUICK = Effort("quick", {"main": 1, "drift": 1, "side": 1, "slow": 0, "single": 1}, large_seeds=0)
STANDARD = Effort(
    "standard", {"main": 10, "drift": 10, "side": 3, "slow": 1, "single": 1}, large_seeds=3
)
FULL = Effort(
    "full", {"main": 10, "drift": 10, "side": 10, "slow": 10, "single": 1}, 10, complete=True
)


@dataclass(frozen=True)
class Cell:
    """One run: the unit of work, and of resuming."""

    experiment: str
    dataset: str
    variant: str
    protocol: Protocol


def plan(
    effort: Effort,
    *,
    datasets: Sequence[str] = (),
    experiments: Sequence[str] = (),
    methods: Sequence[str] = (),
    seeds: int | None = None,
) -> list[Cell]:
    """The cells, smallest data set first. An empty choice means all; `seeds` is an upper limit."""
    named = [choose("data set", name, paper_sets()) for name in datasets]
    for name in experiments:
        choose("experiment", name, VARIANTS)
    used = {v.terms["method"]: v for variants in VARIANTS.values() for v in variants.values()}
    for name in methods:
        choose("method", name, used)
    most = None if seeds is None else whole_number("the number of seeds", seeds, least=1)
    cells = [
        Cell(experiment, facts.name, name, protocol)
        for facts in sorted(set(named or paper_sets().values()), key=lambda facts: facts.rows)
        for experiment, variants in VARIANTS.items()
        for name, variant in variants.items()
        if experiment in (experiments or VARIANTS) and variant.terms["method"] in (methods or used)
        for protocol in _protocols(effort, experiment, facts, name, bool(named))[:most]
    ]
    if not cells:
        raise SettingsError("no run fits all these choices; choose less narrowly, or add --full")
    return cells


def _protocols(
    effort: Effort, experiment: str, facts: PaperSet, name: str, named: bool
) -> list[Protocol]:
    variant = VARIANTS[experiment][name]
    seeds, budget = effort.seeds[variant.tier], facts.budget
    if budget == BUDGET:  # on the four small sets, even the slow variants are quick
        seeds = max(seeds, 1)
    lesser = variant.tier in ("side", "slow") and not effort.complete
    if facts.rows > LARGE_ROWS and not (variant.tier == "drift" and effort.large_seeds):
        seeds = 0 if lesser else min(seeds, max(effort.large_seeds, named))
        compared = name == "bayes" or (experiment, facts.name, name) in published_curves()
        seeds = seeds if compared or effort.complete else min(seeds, 1)
    if experiment == "stream" and not (facts.name in DRIFTING or effort.complete or named):
        seeds = 0
    if experiment == "diversity":
        budget = DIVERSITY_BATCH * DIVERSITY_BATCHES
    elif experiment == "rules":
        budget = min(budget, RULES_BUDGET)
    elif experiment == "batch" and lesser:
        budget = BUDGET
    streamed = experiment == "stream" or "drift" in variant.terms
    window = facts.window if streamed else None
    return [Protocol(seed=s, budget=budget, window=window, **variant.terms) for s in range(seeds)]
