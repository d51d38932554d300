"""The cheapest set of regions that covers some rows, solved exactly."""

import numpy as np

from hilad.compute import Bools, Floats, Ints

TIME_LIMIT = 5.0  # seconds; the best cover found by then is used
LEAST_COST = 1e-5  # of the dearest row's; the solver would take a smaller cost for none


def cheapest_cover(coverage: Bools, log_costs: Floats) -> Ints:
    """Columns of a (rows, regions) matrix that between them cover every row."""
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import csr_array

    cheapest = np.where(coverage, log_costs, np.inf).argmin(axis=1)
    # The optimum costs between 1 and `rows` times the dearest row's cheapest region. That fixes the
    # scale, however widely the costs range, and rules out what costs more.
    relative = log_costs - log_costs[cheapest].max()
    affordable = np.flatnonzero(relative <= np.log(len(coverage)))
    solved = milp(
        np.maximum(np.exp(relative[affordable]), LEAST_COST),
        constraints=LinearConstraint(csr_array(coverage[:, affordable], dtype=np.float64), lb=1),
        integrality=np.ones(len(affordable), np.int64),
        bounds=Bounds(0, 1),
        options={"time_limit": TIME_LIMIT, "mip_rel_gap": 0.0},
    )
    return np.unique(cheapest) if solved.x is None else affordable[solved.x > 0.5]
