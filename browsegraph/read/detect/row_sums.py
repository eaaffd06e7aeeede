"""Finding the columns whose rows sum to 1, or to 100."""

import numpy as np

from browsegraph.read.detect.sample import Sample

MOST_SET_ASIDE = 25  # columns at either end of a run of topics


def tolerance(topics: int) -> float:
    """What rounding each value to two decimals can do to a sum."""
    return min(0.06, 0.011 + 0.005 * float(np.sqrt(topics)))


def misfit(body: Sample, columns: list[int]) -> float | None:
    """How far a typical row is from summing to a whole; None unless most rows nearly do."""
    sums = body.values[:, columns].sum(axis=1)
    for whole in (1.0, 100.0) if sums.any() else ():
        errors, allowed = np.abs(sums[sums != 0] / whole - 1), tolerance(len(columns))
        if (errors < allowed).mean() > 0.7:
            return float(np.minimum(errors, allowed).mean())
    return None


def stays_under_one(body: Sample, columns: list[int]) -> bool:
    """As the rows of a thresholded model do."""
    values = body.values[:, columns]
    return bool(values.min() >= 0 and (values.sum(axis=1) < 1 + tolerance(len(columns))).all())


def summing_run(body: Sample, numeric: list[int]) -> list[int]:
    """The run of columns whose rows best sum to a whole; of equals, the widest."""
    for whole in (1.0, 100.0):
        # Years and ids between the topics are out of range, and are stepped over.
        in_range = (body.values <= whole * 1.001) & (body.values >= 0)
        columns = [c for c in numeric if 2 * in_range[:, c].sum() >= len(body)]
        if body.fractional[columns].sum() > 1:
            columns = [c for c in columns if not _is_flag(body, c, whole)]
        values = body.values[:, columns] / whole
        if len(columns) < 2 or (whole == 1 and not (values % 1).any()):
            continue
        if len(columns) > 2 and (np.abs(values.sum(axis=0) - 1) < 0.01).all():
            continue  # transposed, and some run of documents may sum to 1 by chance
        if run := _best_run(body, columns, whole):
            return run
    return []


def _is_flag(body: Sample, column: int, whole: float) -> bool:
    """Ones and zeros beside fractions, where the ones are no document's whole share."""
    ones = body.values[:, column] == 1
    if not ones.any() or not np.isin(body.values[:, column], (0, 1)).all():
        return False
    others = body.values[ones][:, body.fractional].sum(axis=1)
    return bool(len(body) > 7 and ones.sum() > 2 and (others > whole / 2).all())


def _best_run(body: Sample, columns: list[int], whole: float) -> list[int]:
    running = np.cumsum(np.pad(body.values[:, columns] / whole, ((0, 0), (1, 0))), axis=1)
    allowed, fits = tolerance(len(columns)), []
    for start in range(min(MOST_SET_ASIDE, len(columns) - 1)):
        stops = np.arange(max(start + 2, len(columns) - MOST_SET_ASIDE), len(columns) + 1)
        sums = running[:, stops] - running[:, [start]]
        errors = np.abs(sums - 1)
        hits = (errors < allowed).sum(axis=0)
        error = np.where(errors < allowed, errors, 0).sum(axis=0) / np.maximum(hits, 1)
        enough = hits > 0.7 * np.maximum((sums != 0).sum(axis=0), len(body) / 2)
        fits += [(hits[i], error[i], columns[start : stops[i]]) for i in np.flatnonzero(enough)]
    if not fits:
        return []
    most = max(hits for hits, _, _ in fits)
    least = min(error for hits, error, _ in fits if hits == most)
    run = max((r for hits, error, r in fits if hits == most and error <= 2 * least + 1e-9), key=len)
    fractions = body.fractional[run].sum()
    # One column of fractions cannot sum to a whole: that is topic 1 of a long file beside its
    # tiny values. And a few rows come near 1 by chance, which is no reason to set fractions aside.
    convincing = fractions == body.fractional[columns].sum() or most > 7 or least < 1e-4
    return run if fractions != 1 and convincing else []
