"""Bayesian rule sets (Wang et al., 2016): anneal towards the most probable set of given rules."""

from math import comb, lgamma

import numpy as np

from hilad.compute import Bools, Floats, Ints

STEPS = 200
FIRST_TEMPERATURE = 1000.0
RANDOM_MOVES = 0.1
CONFIDENCE = 100  # prior odds on a right prediction, and against each possible rule


def most_probable_rules(
    coverage: Bools, positive: Bools, lengths: Ints, features: int, rng: np.random.Generator
) -> Ints:
    """Columns of a (rows, rules) matrix. `lengths` counts each rule's conditions."""
    chain = _Chain(coverage, positive, lengths, features, rng)
    best = current = np.zeros(len(lengths), bool)
    highest = value = chain.log_posterior(current)
    for step in range(STEPS):
        proposal = chain.neighbour(current)
        proposed = chain.log_posterior(proposal)
        if proposed > highest:
            best, highest = proposal, proposed
            chain.tighten(highest)
        temperature = FIRST_TEMPERATURE ** (1 - step / STEPS)
        if rng.random() < np.exp(min(0.0, (proposed - value) / temperature)):
            current, value = proposal, proposed
    return np.flatnonzero(best)


def _log_beta_binomial(successes: float, trials: float, alpha: float, beta: float) -> float:
    def log_beta(a: float, b: float) -> float:
        small, large = sorted((a, b))
        if large > 1e9:  # the difference of the two large terms would be lost to rounding
            return lgamma(small) - small * float(np.log(large))
        return lgamma(a) + lgamma(b) - lgamma(a + b)

    return log_beta(successes + alpha, max(1, trials - successes + beta)) - log_beta(alpha, beta)


class _Chain:
    """A set of rules is one bool per rule."""

    def __init__(
        self,
        coverage: Bools,
        positive: Bools,
        lengths: Ints,
        features: int,
        rng: np.random.Generator,
    ) -> None:
        self._coverage, self._positive, self._lengths, self._rng = coverage, positive, lengths, rng
        longest = int(lengths.max(initial=1))
        self._possible = np.array([float(comb(features, n)) for n in range(1, longest + 1)])
        self._most_rules: Floats | None = None  # of each length, in any better set
        self._supports, self._least_support = coverage.sum(axis=0), 1.0

    def _covered(self, rules: Bools) -> Bools:
        return np.asarray(self._coverage[:, rules].any(axis=1))

    def log_posterior(self, rules: Bools) -> float:
        used = np.bincount(self._lengths[rules], minlength=len(self._possible) + 1)[1:]
        return self._log_likelihood(self._covered(rules)) + sum(
            _log_beta_binomial(count, possible, 1, CONFIDENCE * possible + 1)
            for count, possible in zip(used.tolist(), self._possible.tolist(), strict=True)
        )

    def _log_likelihood(self, covered: Bools) -> float:
        right = covered == self._positive
        return sum(
            _log_beta_binomial(int(right[side].sum()), int(side.sum()), CONFIDENCE, 1)
            for side in (covered, ~covered)
        )

    def tighten(self, highest: float) -> None:
        """A better set has few rules, so each of them must cover many rows."""
        possible, most = self._possible, self._most_rules
        room = self._log_likelihood(self._positive) - highest
        pool = (CONFIDENCE + 1) * possible
        cost = np.log(np.maximum(1, pool) / np.maximum(1, possible if most is None else most))
        most = np.floor(
            np.minimum(possible / 2 if most is None else most, room / np.maximum(1, cost))
        )
        self._most_rules = most
        self._least_support = np.ceil(np.log(np.max((pool + 1 - most) / np.maximum(1, most))))

    def neighbour(self, rules: Bools) -> Bools:
        """A set that may mend one wrongly classified row."""
        wrong = np.flatnonzero(self._covered(rules) != self._positive)
        if not len(wrong):
            return rules
        row, rules = int(self._rng.choice(wrong)), rules.copy()
        if np.count_nonzero(rules) <= 1:
            cut, add = False, True
        else:
            both = self._rng.random() < 0.5
            cut, add = both or not self._positive[row], both or self._positive[row]
        if cut:
            rules[self._to_cut(rules, row)] = False
        if add:
            rules[self._to_add(rules, row)] = True
        return rules

    def _to_cut(self, rules: Bools, row: int) -> int:
        chosen = np.flatnonzero(rules)
        if self._rng.random() < RANDOM_MOVES:
            covering = chosen[self._coverage[row, chosen]]
            return int(self._rng.choice(covering if len(covering) else chosen))
        own = self._coverage[:, chosen]
        odds = np.exp(self._precision(own.sum(axis=1, keepdims=True) > own))
        return int(self._rng.choice(chosen, p=odds / odds.sum()))

    def _to_add(self, rules: Bools, row: int) -> Ints:
        """One rule, or none if none is eligible."""
        agreeing = self._coverage[row] == self._positive[row]
        eligible = np.flatnonzero(agreeing & ~rules & (self._supports > self._least_support))
        if len(eligible) and self._rng.random() >= RANDOM_MOVES:
            precision = self._precision(
                self._coverage[:, eligible] & ~self._covered(rules)[:, None]
            )
            eligible = eligible[precision == precision.max()]
        return self._rng.permutation(eligible)[:1]

    def _precision(self, covered: Bools) -> Floats:
        return np.asarray(covered[self._positive].sum(axis=0) / (covered.sum(axis=0) + 1))
