"""Say why a row stands out."""

from typing import Any

import numpy as np

from hilad.evidence import ANOMALY, UNLABELLED, Evidence
from hilad.explain.explanation import Explanation, Reason, Similar
from hilad.table import Column, Table, format_value

__all__ = ["Explanation", "Reason", "Similar", "explain_row"]


def explain_row(evidence: Evidence, row_id: int, row: Table) -> Explanation:
    sample = evidence.typical.take(
        np.arange(0, len(evidence.typical), 1 + len(evidence.typical) // 2048)
    )
    reasons = [_reason(column, sample, row) for column in row.schema.learned]
    labelled = np.flatnonzero((evidence.verdicts != UNLABELLED) & (evidence.ids != row_id))
    rows = evidence.pool.features.rows
    own = rows[min(np.searchsorted(evidence.ids, row_id), len(rows) - 1)]
    apart = np.abs(rows[labelled] - own).mean(axis=1)
    similar = [
        Similar(
            int(evidence.ids[labelled[i]]),
            bool(evidence.verdicts[labelled[i]] == ANOMALY),
            float(np.exp(-apart[i])),
        )
        for i in np.argsort(apart)[:3]
    ]
    return Explanation(
        row_id, tuple(sorted(reasons, key=lambda r: -r.strength)[:4]), tuple(similar)
    )


def _reason(column: Column, sample: Table, row: Table) -> Reason:
    name, cell = column.name, row.row(0)[column.name]
    drawn: dict[str, Any]
    if not column.kind.numeric:
        codes, levels = sample.categories(name)
        shares = dict(
            zip(
                [None, *levels],
                (np.bincount(codes + 1, minlength=len(levels) + 1) / len(codes)).tolist(),
                strict=True,
            )
        )
        common = sorted(levels, key=lambda level: -shares[level])[:5]
        bars = [
            {"level": v, "share": shares.get(v, 0.0), "own": v == cell}
            for v in dict.fromkeys([*common, cell])
            if v
        ]
        drawn = {
            "type": "categories",
            "levels": bars,
            "other": sum(shares[v] for v in levels if v not in (*common, cell)),
            "gaps": shares[None],
        }
        strength = float(np.sqrt(2 * np.log(max(shares.values()) / max(shares.get(cell, 0), 1e-4))))
        return Reason(
            name,
            cell,
            cell or "missing",
            f"usually {', '.join(common[:2])}",
            "value" if cell else "gap",
            strength,
            drawn,
        )
    values, value = sample.numbers(name).astype(float), float(row.numbers(name)[0])
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    low, first, middle, last, high = np.quantile(finite, [0.005, 0.05, 0.5, 0.95, 0.995]).tolist()
    counts, edges = np.histogram(finite, 24, (low, high if high > low else low + abs(low) + 1))
    gap = bool(np.isnan(value))
    drawn = {
        "type": "histogram",
        "edges": edges.tolist(),
        "counts": counts.tolist(),
        "low": format_value(column, low),
        "high": format_value(column, high),
        "below": int(np.sum(finite < low)),
        "above": int(np.sum(finite > high)),
        "place": None if gap else float(np.clip((value - low) / (edges[-1] - low), 0, 1)),
        "beyond": (value > high) - (value < low),
        "expected": None,
        "gaps": float(np.isnan(values).mean()),
    }
    strength = (
        3 * (1 - drawn["gaps"])
        if gap
        else min(abs(value - middle) / (float(finite.std()) or 1), 99)
    )
    typical = f"usually {format_value(column, first)} to {format_value(column, last)}"
    return Reason(
        name,
        cell,
        "missing" if gap else format_value(column, value),
        typical,
        "gap" if gap else "value",
        strength,
        drawn,
    )
