import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import hilad
from hilad import HiladDetector


@pytest.fixture(scope="module")
def sales():
    """A frame with text and gaps, its truth, and labels on a third of it."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((900, 3)), columns=["price", "weight", "age"])
    frame["shop"] = rng.choice(["north", "south", "web"], 900)
    frame.loc[::7, "age"] = None
    truth = ((frame["shop"] == "web") & (frame["price"] > 1)).to_numpy()
    return frame, truth, np.where(np.arange(900) < 300, np.where(truth, -1, 1), 0)


@pytest.mark.filterwarnings("ignore:y is ignored", "ignore:Skipping check")
@pytest.mark.parametrize("method", ["bayes", "hilad", "online", "unsupervised"])
def test_scikit_learns_own_checks(method):
    check_estimator(HiladDetector(method=method))


def test_lower_is_stranger_and_minus_one_is_an_anomaly():
    x = np.append(np.random.default_rng(0).standard_normal((199, 2)), [[9, 9]], axis=0)
    detector = HiladDetector(contamination=0.005).fit(x)
    assert detector.predict(x).tolist() == [1] * 199 + [-1]
    assert detector.score_samples(x).tolist() == (-hilad.Session(x).score(x)).tolist()


def test_a_pipeline_learns_from_partial_labels_on_a_frame(sales):
    frame, truth, y = sales

    def precision(labels):
        steps = FunctionTransformer(lambda rows: rows.drop(columns="weight")), HiladDetector()
        scores = make_pipeline(*steps).fit(frame, labels).score_samples(frame[300:])
        return average_precision_score(truth[300:], -scores)

    assert precision(y) > 0.8 > 0.4 > precision(None)


def test_fit_predict_uses_the_labels_and_a_pickle_keeps_them(sales):
    frame, _, y = sales
    detector = HiladDetector()
    predicted = detector.fit_predict(frame, y).tolist()
    assert predicted != HiladDetector().fit_predict(frame).tolist()
    assert pickle.loads(pickle.dumps(detector)).predict(frame).tolist() == predicted
    assert HiladDetector().fit_predict(pl.from_pandas(frame), y).tolist() == predicted
    assert detector.feature_names_in_.tolist() == list(frame.columns)
    assert detector.session_.next()[0] >= 300


@pytest.mark.parametrize(
    "y",
    [
        [-1, 1, 0, 0],
        [-1.0, 1.0, np.nan, 0],
        [True, False, None, None],
        [True, 1, None, 0],
        ["anomaly", " Nominal", "", None],
        pd.Series([True, False, None, None], dtype="boolean"),
        pd.Series([-1, 1, None, None], dtype="Int8"),
        pl.Series([True, False, None, None]),
    ],
)
def test_spellings_of_labels(y):
    labels = HiladDetector().fit(np.eye(4), y).session_.labels
    assert [(verdict.id, verdict.anomaly) for verdict in labels] == [(0, True), (1, False)]


@pytest.mark.parametrize("y", [[1, 0, 0, 0], np.array([1, 0, 0, np.nan])])
def test_among_only_zeros_and_ones_a_one_is_an_anomaly(y):
    labels = HiladDetector().fit(np.eye(4), y).session_.labels
    assert [verdict.anomaly for verdict in labels[:3]] == [True, False, False]


@pytest.mark.parametrize("y", [[-1, 1, 2, 0], ["spam", "ham", "ham", "ham"]])
def test_labels_that_could_mean_something_else_teach_nothing(y):
    with pytest.warns(UserWarning, match="y is ignored"):
        assert HiladDetector().fit(np.eye(4), y).session_.labels == []


def test_bad_settings_are_value_errors():
    for settings in ({"contamination": 0.9}, {"contamination": "auto"}, {"method": "magic"}):
        with pytest.raises(ValueError, match=next(iter(settings))):
            HiladDetector(**settings).fit(np.eye(4))
    with pytest.raises(ValueError, match="inconsistent"):
        HiladDetector().fit(np.eye(4), [-1])


def test_predict_proba_has_a_column_for_each_class_and_anomalies_first(sales):
    frame, truth, y = sales
    detector = HiladDetector().fit(frame[:300], y[:300])
    chances, later = detector.predict_proba(frame[300:]), truth[300:]
    assert detector.classes_.tolist() == [-1, 1] and np.allclose(chances.sum(axis=1), 1)
    assert chances[later, 0].mean() > 0.4 > 0.1 > chances[~later, 0].mean()
    assert np.all(np.diff(chances[np.argsort(detector.score_samples(frame[300:])), 0]) <= 0)
