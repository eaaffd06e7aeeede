"""Corpora of unrelated topics that are as clumped as real ones. Tests and benchmarks share them."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def named(values, sizes=None):
    """With rows that sum to 1, and passages called w3_007. Without sizes, they have no names."""
    frame = pd.DataFrame(values / values.sum(axis=1, keepdims=True))
    if sizes is not None:
        frame.index = [f"w{work}_{n:03}" for work, size in enumerate(sizes) for n in range(size)]
    return frame


def in_works(random, sizes, topics=30, of_works=0.5, of_passages=0.3):
    """A share is the work's taste for a topic times the passage's. Both are gamma distributed."""
    tastes = random.gamma(of_works, size=(len(sizes), topics)).repeat(sizes, axis=0)
    return named(tastes * random.gamma(of_passages, size=tastes.shape) + 1e-4, sizes)


def in_waves(random, memory, documents=2000, topics=30):
    """Each topic rises and falls by itself, along one long work."""
    shocks = random.normal(size=(documents, topics))
    shocks[1:] *= (1 - memory**2) ** 0.5
    return named(np.exp(1.5 * lfilter([1], [1, -memory], shocks, axis=0)))


def slid(random, frame):
    """A real model in reading order, with each topic moved along the corpus by its own distance."""
    columns = [np.roll(column, random.integers(len(frame))) for column in frame.to_numpy().T]
    return named(np.column_stack(columns)).set_axis(frame.index)


PLANTED = [(str(topic), str(topic + 1)) for topic in range(0, 14, 2)]


def planted(random, frame):
    """Each pair of PLANTED is raised together in one passage of fifty."""
    values = frame.to_numpy(copy=True)
    for first, _ in PLANTED:
        rows = np.flatnonzero(random.random(len(values)) < 0.02)
        values[rows, int(first) : int(first) + 2] += 0.15 * random.gamma(2, size=(len(rows), 2))
    return named(values).set_axis(frame.index)


def works_of(frame):
    return np.array([int(name[1:].partition("_")[0]) for name in frame.index])


def uneven(random):
    return random.lognormal(2.5, 1.3, 60).clip(1, 300).astype(int)


CLUMPED = {
    "independent": lambda random: named(random.dirichlet(np.full(30, 0.1), 2000)),
    "6 works of 200": lambda random: in_works(random, [200] * 6),
    "60 works of 20": lambda random: in_works(random, [20] * 60),
    "400 works of 3": lambda random: in_works(random, [3] * 400),
    "5 works of 16": lambda random: in_works(random, [16] * 5, topics=15),
    "works of 1 to 300": lambda random: in_works(random, uneven(random)),
    "near copies, 10 each": lambda random: in_works(random, [10] * 100, 30, 0.1, 20),
    "waves 0.9": lambda random: in_waves(random, 0.9),
    "waves 0.99": lambda random: in_waves(random, 0.99),
}
