"""The bayes learner's arithmetic, against slow and obvious versions in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from scipy.spatial.distance import cdist

from hilad import Session
from hilad.lanes import LANES
from hilad.learners.bayes import linalg, neighbours, sites
from hilad.learners.bayes.city_block import distances
from hilad.learners.bayes.covariance import SHARED, Covariance
from hilad.learners.bayes.points import Points
from hilad.learners.bayes.posterior import Posterior
from hilad.learners.bayes.shortlist import Shortlist
from hilad.learners.bayes.space import Space, prior_mean
from hilad.learners.bayes.views import GROUP, Views
from hilad.learners.bayes.warp import normal_scores

sizes = st.integers(1, 11)
widths = st.sampled_from([1, 7, LANES, 2 * LANES + 3])


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


@pytest.fixture(scope="module")
def pool_points():
    pool = Session(normal(600, 5) ** 3, method="unsupervised").evidence().pool
    space, columns = Space(pool), pool.features.columns
    return Points(space, pool.features, space.oddness(columns))


@pytest.fixture(scope="module")
def covariance(pool_points):
    return Covariance(pool_points.space, normal(SHARED + 5).astype(float) / 2)


def plain_covariance(covariance, some, others):
    out = (some.T.astype(float) * covariance.slopes) @ others
    for view, height, weights in covariance.kernels:
        out += height / (1 + cdist(some[view].T, others[view].T, "cityblock", w=weights)) ** 4
    return out


def fitted(covariance, points, anomaly):
    return sites.factorise(covariance(points, points), prior_mean(points), anomaly, None)


@given(sizes, sizes, widths)
def test_products_and_distances(rows, inner, width):
    left, right, weights = normal(rows, inner), normal(inner, width, seed=1), normal(inner) ** 2
    assert_allclose(linalg.product(left, right), left @ right, atol=1e-4)
    assert_array_equal(linalg.product(left[:1], right), linalg.product(left, right)[:1])
    gaps = distances(linalg.transposed(left), right, weights)
    assert_allclose(gaps, cdist(left, right.T, "cityblock", w=weights), rtol=1e-5, atol=1e-5)


@given(sizes, st.sampled_from([1e-6, 1, 1e6]))
def test_distances_are_symmetric_and_vanish_between_copies_however_far_out(features, scale):
    points = normal(features, 40) * np.float32(scale) + np.float32(500)
    gaps = distances(points, points, normal(features) ** 2)
    assert_array_equal(gaps, gaps.T)
    assert_array_equal(distances(points[:, [3]], points, normal(features) ** 2), gaps[[3]])
    assert gaps.min() == gaps.diagonal().max() == 0


def triangle(size):
    return np.tril(normal(size, size)) + (6 + size) * np.eye(size, dtype="f4")


@given(st.integers(1, 3 * linalg.BLOCK), widths)
def test_triangular_solves(size, width):
    lower, rows = triangle(size), normal(size, width)
    values, expected = rows[:, 0].copy(), np.linalg.solve(lower, rows)
    linalg.solve(lower, forwards := values.copy())
    assert_allclose(forwards, expected[:, 0], atol=1e-5)
    backwards = np.linalg.solve(lower.T, values)
    assert_allclose(linalg.solve_transposed(lower, values), backwards, atol=1e-5)
    singly = rows.copy()
    for row in range(size):
        linalg.substitute(lower, singly, row, row + 1)
    linalg.substitute(lower, rows, 0, size // 2)
    linalg.substitute(lower, rows, size // 2, size)
    assert_allclose(rows, expected, atol=1e-5)
    assert_array_equal(rows, singly)
    assert_allclose(sites.inverse_root(lower), np.linalg.inv(lower), atol=1e-6)


@given(st.integers(0, 3 * linalg.BLOCK))
def test_the_factor_is_choleskys(size):
    between, prior = triangle(size) @ triangle(size).T, normal(size)
    given, lower, residuals = sites.factorise(between, prior, prior > 0, None)
    assert_allclose(
        lower, np.linalg.cholesky(between + np.diag(given.noises)), rtol=1e-4, atol=1e-4
    )
    assert_allclose(lower @ residuals, given.targets, rtol=1e-4, atol=1e-3)


def test_a_warp_interpolates_and_keeps_rising_past_its_sample():
    sample = np.stack([np.exp(normal(2000)), normal(2000) > 2, np.zeros(2000)]).astype("f4")
    warp, values = normal_scores(sample), np.tile(np.linspace(-3, 60, 500, dtype="f4"), (3, 1))
    for knots, heights, got in zip(*warp, warp(values), strict=True):
        assert_allclose(got, np.interp(values[0], knots, heights), atol=1e-4)
    assert stats.kstest(warp(sample)[0], "norm").statistic < 0.03
    assert (np.diff(warp(values)[0]) > 0).all()


def test_whitening_undoes_correlations_within_each_group():
    sample = normal(GROUP + 6, 3000) + normal(3000)
    views = Views(sample)
    covariance, half = np.cov(views.whiten_standard(views.standard(sample))), GROUP // 2 + 3
    assert_allclose(covariance[:half, :half], np.eye(half), atol=0.03)
    assert_allclose(covariance[half:, half:], np.eye(half), atol=0.03)


@given(st.sampled_from([1, 2, 7, 9, 40, 203]), widths)
def test_neighbours_are_the_nearest_of_each_panel_but_the_very_nearest(count, width):
    references, points, radii = normal(5, count), normal(5, width, seed=1), normal(count) ** 2
    gaps, panels = cdist(references.T, points.T, "cityblock"), min(count, neighbours.PANELS)

    def nearest(gaps):
        chosen = np.array([gaps[k::panels].argmin(axis=0) * panels + k for k in range(panels)])
        others = np.sort(np.take_along_axis(gaps, chosen, 0), axis=0)[1:]
        return others.sum(axis=0) / max(panels - 1, 1) + neighbours.TOUCHING, chosen

    (distance, chosen), (wide, _) = nearest(gaps), nearest(gaps[: neighbours.WIDE * panels])
    expected = [distance, distance / radii[chosen].mean(axis=0), wide / distance]
    search = neighbours.Panels.of(references, radii).search
    assert_allclose(search(points), expected, rtol=1e-4)
    for some in (points, references):
        singly = [search(some.take([at], axis=1)) for at in range(some.shape[1])]
        assert np.array_equal(np.hstack(singly), search(some))


def test_the_covariance_equals_its_formula(pool_points, covariance):
    points = pool_points.take(np.arange(600))
    expected = plain_covariance(covariance, points, points)
    assert_allclose(covariance(points, points), expected, rtol=1e-4, atol=1e-4)
    assert_allclose(covariance.variances(points), np.diag(expected), rtol=1e-4)
    assert np.linalg.eigvalsh(expected).min() > 0


def test_the_gradient_equals_finite_differences(pool_points, covariance):
    points, pull = pool_points.take(np.arange(30)), normal(30, 30) + normal(30, 30).T

    def value(change):
        moved = Covariance(pool_points.space, covariance.stretch + change)
        return np.sum(pull * plain_covariance(moved, points, points))

    expected = [(value(step) - value(-step)) / 0.02 for step in 0.01 * np.eye(SHARED + 5)]
    assert_allclose(covariance.gradient(points, pull), expected, rtol=2e-3, atol=2e-3)


@given(st.booleans(), st.floats(-2, 2), st.floats(0.5, 20))
def test_a_site_matches_the_moments_of_its_verdict(anomaly, mean, variance):
    latent = mean + np.linspace(-8, 8, 4001) * variance**0.5
    called = sites.SLIPS[0] + (1 - sites.SLIPS.sum()) * stats.norm.cdf(latent)
    density = stats.norm.pdf(latent, mean, variance**0.5) * (called if anomaly else 1 - called)
    density /= integrate.trapezoid(density, latent)
    after = integrate.trapezoid(density * latent, latent)
    spread = integrate.trapezoid(density * (latent - after) ** 2, latent)
    step, noise = sites.site(anomaly, mean, variance, sites.SLIPS)
    assert mean + step * variance / (variance + noise) == pytest.approx(after, abs=1e-4)
    assert variance * noise / (variance + noise) == pytest.approx(spread, rel=1e-3)


def test_reconsidered_sites_settle_whatever_the_order_of_the_verdicts(pool_points, covariance):
    means = []
    for rows in (np.arange(40), np.arange(40)[::-1]):
        points = pool_points.take(rows)
        anomaly, prior, between = points[0] > 0, prior_mean(points), covariance(points, points)
        factor = fitted(covariance, points, anomaly)
        for _ in range(30):
            better = sites.reconsider(factor, sites.inverse_root(factor.lower), prior, anomaly)
            factor = sites.factorise(between, prior, anomaly, better)
        means.append(pool_points.apply(Posterior(covariance, points, factor, 0).mean()))
    assert_allclose(*means, atol=0.01)


def test_labels_taken_one_by_one_give_gaussian_process_regression(pool_points, covariance):
    points, others = pool_points.take(np.arange(30)), pool_points.take(np.arange(30, 600))
    anomaly, first = points[0] > 0.5, points[:, :10].copy()
    posterior = Posterior(covariance, first, fitted(covariance, first, anomaly[:10]), 20)
    shortlist = Shortlist(np.arange(30, 600), others, posterior)
    for row in range(10, 30):
        posterior.extend(points[:, [row]].copy(), anomaly[[row]])
        shortlist.upper_bounds(0)
    targets, noises = fitted(covariance, points, anomaly).sites
    across = plain_covariance(covariance, points, others)
    solved = np.linalg.solve(plain_covariance(covariance, points, points) + np.diag(noises), across)
    means = prior_mean(others) + targets @ solved
    deviations = np.sqrt(covariance.variances(others) - np.sum(across * solved, axis=0))
    assert_allclose(posterior.mean()(others), means, atol=2e-3)
    assert_allclose(shortlist.upper_bounds(1), means + deviations, atol=2e-3)
    assert_array_equal(
        shortlist.upper_bounds(1), Shortlist(shortlist.rows, others, posterior).upper_bounds(1)
    )


def test_a_sketch_is_the_projection_of_the_mean_on_its_bumps(pool_points, covariance):
    points = pool_points.take(np.arange(200))
    mean = Posterior(covariance, points, fitted(covariance, points, points[0] > 0.5), 0).mean()
    errors = []
    for bumps in (4, 16, 64):
        sketch = mean.sketch(bumps)
        assert np.unique(sketch.anchors, axis=1).shape[1] == bumps
        assert_allclose(sketch(sketch.anchors), mean(sketch.anchors), atol=0.05)
        errors.append(np.std(pool_points.apply(sketch) - pool_points.apply(mean)))
    assert errors[0] > errors[1] > errors[2]
