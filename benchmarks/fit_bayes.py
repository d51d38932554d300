"""Fit the default learner's covariance and boldness: python -m benchmarks.fit_bayes

Each task is reviewed twice, with all the constants moved at random and then the opposite way. A
regression of the difference in area on the moves gives the next step. Both reviews go on from the
same first find, as the wait for that is mostly luck. Run `fit_calibration` afterwards.
"""

import numpy as np

from benchmarks.corpus import answer, answer_until_a_find
from benchmarks.tasks import tasks
from hilad import Session
from hilad.evaluation.run import area_of
from hilad.learners.bayes import covariance, fitting, pacing

# How far the logarithm of each is moved.
MOVES = {
    (covariance, "HEIGHTS"): 0.35,
    (covariance, "RATES"): 0.3,
    (covariance, "SLOPES"): 0.55,
    (covariance, "SHARED_DOUBT"): 0.3,
    (covariance, "RELEVANCE_DOUBT"): 0.2,
    (fitting, "CAUTION"): 0.35,
    (pacing, "BOLDNESS"): 0.5,
}
ROUNDS, LONGEST_WAIT, QUERIES = 8, 100, 170
LARGEST_LEAD = 5.0  # in points of area, so that one lucky review does not decide a step


def settle(logarithms):
    for (module, name), values in logarithms.items():
        setattr(module, name, np.exp(values).tolist())


def area_after(opening, rows, truth):
    session = Session(rows)
    session.label(opening, truth[opening].tolist(), how="asked")
    asked = [opening[-1], *answer(session, truth, QUERIES)]
    return area_of(truth[asked].cumsum(), int(truth.sum()))


def main():
    centre = {key: np.log(getattr(*key)) for key in MOVES}
    edges, rng = np.cumsum([each.size for each in centre.values()]), np.random.default_rng(0)

    def moved(steps):
        parts = zip(centre.items(), np.split(steps, edges[:-1]), strict=True)
        return {key: at + MOVES[key] * part.reshape(at.shape) for (key, at), part in parts}

    for number in range(ROUNDS):
        signs, leads = [], []
        for rows, truth in tasks(number):
            settle(centre)
            opening = answer_until_a_find(Session(rows), truth, LONGEST_WAIT)
            if not truth[opening].any():
                continue
            signs.append(rng.choice([-1.0, 1.0], edges[-1]))
            areas = []
            for way in (1, -1):
                settle(moved(way * signs[-1]))
                areas.append(area_after(opening, rows, truth))
            leads.append(np.clip((areas[0] - areas[1]) / 2, -LARGEST_LEAD, LARGEST_LEAD))
        slopes = np.linalg.lstsq(np.array(signs), np.array(leads))[0]
        centre = moved(slopes * 3 / (1 + 0.4 * number))
        print({name: np.exp(at).round(2).tolist() for (_, name), at in centre.items()})


if __name__ == "__main__":
    main()
