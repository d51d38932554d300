"""Put PyOD's detectors under feedback: the verdicts decide how much each one counts.

Run it with: pip install pyod && python examples/pyod_feedback.py
"""

import numpy as np
from pyod.models.ecod import ECOD
from pyod.models.hbos import HBOS
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from pyod.models.pca import PCA
from pyod.utils.utility import standardizer

import hilad

BUDGET = 60

# Synthetic readings of two sensors that normally agree. A fault is a disagreement within the usual
# range, which detectors that take one column at a time cannot see. High readings are harmless.
rng = np.random.default_rng(0)
level = rng.standard_t(3, 2000)
readings = level[:, None] + rng.normal(0, 0.05, (2000, 2))
faulty = rng.random(2000) < 0.02
readings[faulty] = rng.uniform(-1.5, 1.5, (faulty.sum(), 2))

# One column per detector, higher meaning stranger. They are weighed as given, so on one scale.
detectors = [ECOD(), HBOS(), KNN(), LOF(), PCA()]
scores = standardizer(np.column_stack([d.fit(readings).decision_scores_ for d in detectors]))

for method in ("unsupervised", "hilad"):
    session = hilad.Session(scores, method=method, ensemble="precomputed")
    for _ in range(BUDGET):
        [row] = session.next()
        session.label(row, anomaly=faulty[row])  # a person would look at readings[row]
    found = sum(verdict.anomaly for verdict in session.labels)
    print(f"{method}: {found} of {faulty.sum()} faults in {BUDGET} queries")
