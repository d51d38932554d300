import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilad.ensembles.forest import sum_leaves, weigh_leaves
from hilad.ensembles.growing import grow_isolation, grow_space

GROWERS = {
    "isolation": lambda columns, rng: grow_isolation(columns, rng, 7),
    "unlimited": lambda columns, rng: grow_isolation(columns, rng, 7, 256),
    "halves": lambda columns, rng: grow_space(columns, rng, 5, 8, halves=True),
    "random": lambda columns, rng: grow_space(columns, rng, 5, 8, halves=False),
    "deep": lambda columns, rng: grow_space(columns, rng, 5, 15, halves=True),
}


@st.composite
def forests(draw, kinds=tuple(GROWERS), most_rows=256):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    shape = draw(st.integers(1, 6)), draw(st.integers(1, most_rows))
    columns = rng.normal(size=shape).round(draw(st.integers(-1, 3))).astype(np.float32)
    return GROWERS[draw(st.sampled_from(kinds))](columns, rng), columns


def walk(forest, tree, row):
    """The leaf that a row reaches, and the number of cuts on its way."""
    leaf = cuts = 0
    for entry in range(forest.starts[tree] + 1, forest.starts[tree + 1]):
        if forest.parent[entry] == leaf:
            cuts += 1
            if row[forest.feature[entry]] > forest.threshold[entry]:
                leaf = entry - forest.starts[tree]
    return leaf, cuts


@given(forests(most_rows=2500))
def test_routing_equals_a_walk_down_each_tree(grown):
    forest, columns = grown
    leaves = forest.route(columns)
    for row in {0, columns.shape[1] // 2, columns.shape[1] - 1}:
        assert (forest.route(columns.take([row], axis=1)) == leaves[:, [row]]).all()
        for tree in range(forest.trees):
            leaf, cuts = walk(forest, tree, columns[:, row])
            assert leaves[tree, row] == leaf
            assert forest.depth[forest.starts[tree] + leaf] == cuts


@given(forests())
def test_a_small_table_is_its_own_sample(grown):
    forest, columns = grown
    counts = weigh_leaves(forest.starts, forest.route(columns), np.ones(columns.shape[1]))
    assert counts.tolist() == forest.sampled.tolist()


@given(forests())
def test_a_leafs_box_holds_exactly_its_rows(grown):
    forest, columns = grown
    members = forest.members(forest.route(columns))
    lower, upper = forest.boxes(members[0], len(columns))
    inside = ((columns.T[:, None] > lower) & (columns.T[:, None] <= upper)).all(axis=2)
    assert (inside == (members == members[0])).all()


@given(forests(most_rows=5000))
def test_sums_equal_plain_indexing(grown):
    forest, columns = grown
    leaves, values = forest.route(columns), np.random.default_rng(0).normal(size=forest.size)
    expected = values[forest.members(leaves)].sum(axis=1)
    np.testing.assert_allclose(sum_leaves(forest.starts, leaves, values), expected, atol=1e-12)


@given(forests(kinds=("unlimited",)))
def test_unlimited_trees_give_each_distinct_row_a_leaf(grown):
    forest, columns = grown
    assert set(np.diff(forest.starts)) == {len(np.unique(columns.T + 0.0, axis=0))}


@given(forests(kinds=("halves", "random", "deep")))
def test_space_leaves_share_out_the_whole_volume(grown):
    forest, _ = grown
    np.testing.assert_allclose(np.add.reduceat(np.exp(forest.log_share), forest.starts[:-1]), 1)


def test_isolation_trees_are_as_deep_as_scikit_learns():
    ensemble = pytest.importorskip("sklearn.ensemble")
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.lognormal(size=2000), rng.random(2000) < 0.05, np.ones(2000)])
    columns = np.ascontiguousarray(x.T, np.float32)
    forest = grow_isolation(columns, rng, 300)
    ours = forest.depth[forest.members(forest.route(columns))].mean(axis=1)
    trees = ensemble.IsolationForest(n_estimators=300, random_state=0).fit(x).estimators_
    theirs = np.mean(
        [tree.tree_.compute_node_depths()[tree.apply(x)] - 1 for tree in trees], axis=0
    )
    assert forest.route(columns).dtype == np.uint8
    assert forest.depth.max() == 8
    assert np.abs(ours - theirs).mean() < 0.15


def test_replacing_trees_leaves_the_others_alone():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(3, 500)).astype(np.float32)
    old, fresh = grow_isolation(columns, rng, 5), grow_isolation(columns, rng, 2)
    new = old.replaced([1, 3], fresh)
    assert (new.route(columns)[[0, 2, 4]] == old.route(columns)[[0, 2, 4]]).all()
    assert (new.route(columns)[[1, 3]] == fresh.route(columns)).all()
    origins = new.origins(old, [1, 3])[new.members(new.route(columns))]
    assert (origins[:, [0, 2, 4]] == old.members(old.route(columns))[:, [0, 2, 4]]).all()
    assert (origins[:, [1, 3]] == -1).all()
