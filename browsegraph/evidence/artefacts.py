"""What a model's numbers hold that is no evidence about the texts.

Exact copies of a document, empty documents, a prior's smoothing and unused topics all make topics
seem to go together. The tests set them aside. No weight or lift is changed by that.
"""

from dataclasses import dataclass, replace

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ratio, row_sums
from browsegraph.core.workers import in_order
from browsegraph.corpus.copy import Copy

SAMPLED_ROWS = 2000
ROUNDING = 1e-14  # equal rows may differ by this much, once each is scaled to sum to 1


def _sample(copy: Copy, rows: Ints, most: int = SAMPLED_ROWS) -> Floats:
    """The shares of at most so many of these rows, evenly spread."""
    return copy.shares.dense(rows[:: 1 + (len(rows) - 1) // most])


# --- Exact copies, and empty documents.


@dataclass(frozen=True, eq=False)
class Duplicates:
    """Which documents of a corpus say nothing that another has not said."""

    is_empty: Mask  # a model gives a document with no words the same share of every topic
    original: Ints | None  # equal documents have equal numbers here; None if no two are equal

    def first_of_each(self, rows: Ints) -> Ints:
        """These rows in their order, without the empty ones and the later copies."""
        rows = rows[~self.is_empty[rows]]
        if self.original is None:
            return rows
        _, firsts = np.unique(self.original[rows], return_index=True)
        return rows[np.sort(firsts)]


def find_duplicates(copy: Copy, threads: int) -> Duplicates:
    """Rows are compared by two random sums of their shares, which only equal rows have alike."""
    factors = np.random.default_rng(0).random((len(copy.topics), 2))

    def fingerprints_of(rows: Ints) -> Floats:
        return np.asarray(copy.shares[rows] @ factors)

    batches = copy.shares.batches(np.arange(len(copy)))
    fingerprints = np.concatenate(list(in_order(fingerprints_of, batches, threads)))
    is_empty = (np.abs(fingerprints - factors.mean(axis=0)) < ROUNDING).all(axis=1)

    order = np.argsort(fingerprints[:, 0])
    is_new = (np.abs(np.diff(fingerprints[order], axis=0, prepend=-1)) > ROUNDING).any(axis=1)
    if is_new.all() or _equal_rows_are_ordinary(_sample(copy, order[is_new])):
        return Duplicates(is_empty, original=None)
    original = np.empty(len(copy), np.int32)
    original[order] = np.cumsum(is_new)
    return Duplicates(is_empty, original)


def _equal_rows_are_ordinary(distinct: Floats) -> bool:
    """Whether the shares take so few values that unrelated documents can have the same ones.

    So it is with shopping baskets and documents of a few words, where even rows that differ have
    the same largest share. Rounding does that too, but it leaves the three largest varied.
    """
    three_largest = np.sort(distinct, axis=1)[:, -3:]
    peaks = np.unique(three_largest[:, -1].round(12))
    shapes = np.unique(three_largest.round(2), axis=0)
    return max(len(peaks), len(shapes)) < len(distinct) / 2


# --- A prior's smoothing.


def without_smoothing(copy: Copy, rows: Ints) -> Copy:
    """The copy with each document's smallest share taken off, if a symmetric prior put it there.

    Such a prior gives the topics that a document lacks one equal share, which is large in a short
    document and small in a long one, so the scarce topics rise and fall together. The sign of it
    is that the smallest shares of a document are tied. Without that sign the smallest share is a
    real one, and taking it off would itself make false edges.
    """
    if len(copy.topics) < 4 or not len(rows):
        return copy
    smallest, _, third_smallest = np.sort(_sample(copy, rows), axis=1)[:, :3].T
    is_tied = third_smallest < 1.05 * smallest
    if is_tied.mean() < 0.1:
        return copy
    return replace(copy, shares=replace(copy.shares, unsmoothed=True))


# --- Topics that the model left unused.


def unused_topics(copy: Copy, rows: Ints) -> Ints:
    """The topics that have nothing but the prior's share, in any of these documents.

    That share shrinks with a document's length, so their edges would pass and mean nothing. They
    are scarce, never large, and in step with each other or with a document's smallest share.
    """
    copy = replace(copy, shares=replace(copy.shares, unsmoothed=False))
    theta = _sample(copy, rows, most=5000)
    prevalence = theta.mean(axis=0)
    present = np.flatnonzero(prevalence)
    even_share = 1 / len(present)
    scarce: Ints = present[prevalence[present] < even_share / 2]
    if not len(scarce):
        return scarce

    # The largest share of each, in effect. An empty document gives every topic an even one.
    squares, cubes = np.zeros((2, len(scarce)))
    for batch in copy.shares.batches(np.sort(rows)):
        shares = copy.shares.dense(batch)[:, scarce]
        weights = copy.weights_of(batch)
        squares += weights @ shares**2
        cubes += weights @ shares**3
    scarce = scarce[cubes <= 1.001 * even_share * squares]

    columns = _standardised(theta[:, scarce])
    with_each_other = columns.T @ columns > 0.99
    np.fill_diagonal(with_each_other, False)
    with_smallest = columns.T @ _standardised(theta[:, present].min(axis=1, keepdims=True)) > 0.95
    unused: Ints = scarce[row_sums(with_each_other) + row_sums(with_smallest) > 0]
    return unused


def _standardised(columns: Floats) -> Floats:
    """Scaled so that the product of two columns is their correlation."""
    centred = columns - columns.mean(axis=0)
    return ratio(centred, np.linalg.norm(centred, axis=0))
