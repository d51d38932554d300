import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import hilad
from hilad.evaluation.datasets import load_classes, load_paper_set
from hilad.evaluation.facts import published_curves
from hilad.evaluation.reproduction import plan, policies
from hilad.evaluation.reproduction.runner import Reproduction
from hilad.evaluation.reproduction.section import tally
from hilad.evaluation.summary import Summary


def test_the_standard_plan_covers_every_published_curve():
    cells = plan.plan(plan.STANDARD)
    seeds = Counter((c.experiment, c.dataset, c.variant, c.protocol.budget) for c in cells)
    for (experiment, dataset, variant), curve in published_curves().items():
        assert seeds[experiment, dataset, variant, max(curve)] == (
            3 if (experiment, dataset) == ("batch", "covtype") else 10
        )
    assert len(set(cells)) == len(cells)


def test_the_quick_plan_has_every_variant_but_no_large_set():
    cells = plan.plan(plan.QUICK)
    assert {c.variant for c in cells} == {name for of in plan.VARIANTS.values() for name in of}
    assert not {c.dataset for c in cells} & {"covtype", "kddcup"}


def test_a_claim_that_fails_once_is_not_reproduced():
    (finding,) = tally("It works.", [(True, "here"), (False, "there")])
    assert not finding.held
    assert finding.evidence == "Holds in 1 of 2 cases; not in: there."
    assert tally("It works.", []) == []


def test_a_claim_that_is_undecided_once_fails_only_with_a_case_against_it():
    (finding,) = tally("It works.", [(True, "here"), (None, "there")])
    assert finding[1:] == (None, "Holds in 1 of 2 cases; undecided in: there.")
    assert tally("It works.", [(None, "here"), (False, "there")])[0].held is False


def stream_runs(policy, ends):
    """Weather's runs, made up to end at these rates."""
    run = hilad.evaluate(np.eye(4), [1, 0, 0, 0], "unsupervised", budget=1)
    terms = {"dataset": "weather", "budget": 1000, "stream_queries": 260}
    runs = [
        replace(run, seed=s, discovery_rate=[end] * 1000, **terms) for s, end in enumerate(ends)
    ]
    return Summary(f"hilad {policy}", runs)


def test_policies_are_compared_seed_by_seed():
    # The seeds differ far more than the policies do.
    fixed = np.array([10.0, 30, 50, 70])
    ends = {"fixed": fixed, "none": fixed - 5, "kl-released": np.add(fixed, [1, 1.2, 0.9, 1.1])}
    ends["kl"] = np.add(fixed, [3, -2, 4, -1])
    [section] = policies.sections([stream_runs(*each) for each in ends.items()])
    assert [finding.held for finding in section.findings] == [True, None]
    low, high = ttest_rel(ends["kl"], fixed).confidence_interval()
    assert f"(+1.0 ± {(high - low) / 2:4.1f} over fixed)" in section.findings[1].evidence
    assert section.listing.rows[0][-1] == "-1.0"  # the published lead
    assert policies.is_ahead(np.array([-1, -1.1, -0.9])) is False
    assert policies.is_ahead(np.array([9.0])) is None


def test_an_interrupted_run_resumes(paper_dir, here):
    cells = plan.plan(plan.STANDARD, datasets=["yeast"], methods=["online"], seeds=3)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Reproduction(cells, here).run(paper_dir, None, interrupt)
    resumed, done = Reproduction(cells, here), []
    assert resumed.pending == cells[1:]
    resumed.run(paper_dir, None, done.append)
    assert len(done) == 2
    assert not Reproduction(cells, here).pending
    next(here.rglob("*.json.gz")).write_bytes(b"damaged")
    assert len(Reproduction(cells, here).pending) == 1


def test_the_report_holds_every_experiment_and_needs_no_other_file(run, paper_dir, here):
    methods = "--method hilad --method unsupervised"
    result = run(f"reproduce yeast --quick --data-dir data --out out --jobs 1 {methods}")
    assert result.exit_code == 0, result.output
    page = (here / "out" / "report.html").read_text("utf-8")
    names = ["batch", "variants", "stream", "drift", "angles", "diversity", "rules"]
    assert re.findall('<section id="(.*?)"', page) == names
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    # The synthetic rows are far easier than the real ones, and the report has to say so.
    assert "NO   unsupervised (batch) ends within 3 points" in result.stdout
    assert "Does not hold" in page

    tables = {name: pd.read_csv(here / "out" / f"{name}.csv") for name in names}
    data, classes = load_paper_set("yeast", paper_dir), load_classes("yeast", paper_dir)
    curve = tables["batch"].query("variant == 'hilad'")
    expected = hilad.evaluate(data.rows, data.truth, "hilad")
    assert curve["mean"].tolist() == pytest.approx(expected.discovery_rate)
    assert curve["published"].dropna().tolist()[-1] == 64.18

    threes = np.reshape(hilad.evaluate(data.rows, data.truth, "hilad", batch=3).queried, (100, 3))
    counted = tables["diversity"].query("variant == 'hilad: top'")["classes"]
    assert counted.tolist() == [len(set(classes[batch])) for batch in threes]

    rules = tables["rules"].query("precision > 0")
    assert set(rules["kind"]) == {"interpretable", "bayesian", "best"}
    np.testing.assert_allclose(rules["f1"], 2 / (1 / rules["precision"] + 1 / rules["recall"]))
    assert tables["angles"]["from"].min() > 90
    # The rows are shuffled, so only the released test raises an alarm: on the short last window.
    alarms = tables["drift"].query("trees > 0")
    assert alarms[["test", "window"]].to_numpy().tolist() == [["kl-released", 2]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("yeest", "unknown data set"),
        ("--experiment curves", "unknown experiment"),
        ("--quick --full", "at odds"),
        ("--experiment drift --method bayes", "no run fits"),
        ("yeast --data-dir absent --jobs 1", "no yeast_1.csv"),
    ],
)
def test_bad_input_gets_one_line(run, options, message):
    result = run(f"reproduce {options}")
    assert result.exit_code == 1
    (said,) = result.stderr.splitlines()
    assert message in said
