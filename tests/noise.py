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


# Whole documents. Each kind gives the shares, and the metadata that a user would have with them.


def prior(random, topics=30):
    return random.lognormal(np.log(0.1), 0.6, topics)


def by_authors(random, authors, documents):
    """In random order. Each author has favourite topics."""
    author = random.integers(authors, size=documents)
    tastes = prior(random) * random.lognormal(0, 0.7, (authors, 30))
    return named(random.gamma(tastes[author]) + 1e-300), {"author": author}


def repeated(random, frame, times):
    """Each row so many times, in random order. The index says which row it repeats."""
    return frame.iloc[random.permutation(np.repeat(np.arange(len(frame)), times))]


def retweets(random):
    posts = named(random.dirichlet(prior(random), 2000))
    return repeated(random, posts, np.minimum(random.zipf(2.2, 2000), 100))


def reprinted(random, frame):
    times = np.where(random.random(len(frame)) < 0.1, random.integers(2, 6, len(frame)), 1)
    return repeated(random, frame, times)


def smoothed(random, documents):
    """Short documents of unequal length, under the prior of R's topicmodels."""
    lengths = np.maximum(1, random.lognormal(3.5, 1.5, documents)).astype(int)
    return named(random.multinomial(lengths, random.dirichlet(prior(random), documents)) + 50 / 30)


def a_tenth_empty(random, documents):
    values = random.dirichlet(prior(random), documents)
    values[random.random(documents) < 0.1] = 1
    return named(values)


def authors_in_time(random, authors=30, documents=6000, memory=0.99, turns=False):
    """Every author follows the news, which rises and falls. With `turns`, authors come and go."""
    author = random.integers(authors, size=documents)
    if turns:
        author = (np.arange(documents) * authors / documents + random.normal(0, 1, documents)) // 1
        author = author.clip(0, authors - 1).astype(int)
    tastes = prior(random) * random.lognormal(0, 0.7, (authors, 30))
    news = in_waves(random, memory, documents).to_numpy() ** 0.5
    values = random.gamma(tastes[author] * news / news.mean(axis=1, keepdims=True)) + 1e-300
    day = np.datetime64("2008-01-01") + np.arange(documents) * 366 // documents
    return named(values), {"author": author, "date": day.astype(str)}


def in_random_order(random, frame, columns):
    order = random.permutation(len(frame))
    return frame.iloc[order], {title: cells[order] for title, cells in columns.items()}


def with_blanks(random, frame, columns):
    """Nobody knows who wrote three documents in ten."""
    is_blank = random.random(len(frame)) < 0.3
    return frame, columns | {"author": np.where(is_blank, "", columns["author"].astype(str))}


def authors_in_outlets(random):
    """A thousand authors of about four articles each write for three outlets."""
    author = random.integers(1000, size=4000)
    tastes = (
        random.lognormal(0, 0.7, (1000, 30))
        * random.lognormal(0, 0.7, (3, 30))[np.arange(1000) % 3]
    )
    values = random.gamma(prior(random) * tastes[author]) + 1e-300
    return named(values), {"author": author, "outlet": author % 3}


def retweeted_authors(random):
    frame, columns = by_authors(random, 30, 3000)
    frame = repeated(random, frame, np.minimum(random.zipf(2.2, 3000), 100))
    return frame, {"author": columns["author"][frame.index]}


def passages_with_copies(random):
    """One passage in ten is one of twenty formulas, such as a licence."""
    frame = in_works(random, [40] * 40)
    formulas = frame.to_numpy()[random.integers(len(frame), size=20)]
    is_formula = random.random(len(frame)) < 0.1
    frame.loc[is_formula] = formulas[random.integers(20, size=is_formula.sum())]
    return frame, {}


def with_main_topic(random):
    frame = named(random.dirichlet(prior(random), 3000))
    return frame, {"kind": frame.to_numpy().argmax(axis=1)}


WHOLE = {
    "30 authors": lambda random: by_authors(random, 30, 10_000),
    "2 sources": lambda random: by_authors(random, 2, 2000),
    "retweets": lambda random: (retweets(random), {}),
    "a tenth reprinted": lambda r: (reprinted(r, named(r.dirichlet(prior(r), 2000))), {}),
    "smoothed": lambda random: (smoothed(random, 10_000), {}),
    "a tenth empty": lambda random: (a_tenth_empty(random, 20_000), {}),
    "authors in order of time": authors_in_time,
    "the same, shuffled, with dates": lambda r: in_random_order(r, *authors_in_time(r)),
    "the same, 600 authors": lambda random: authors_in_time(random, 600),
    "the same, authors who come and go": lambda random: authors_in_time(random, turns=True),
    "30% of the authors blank": lambda r: with_blanks(r, *by_authors(r, 30, 10_000)),
    "authors within outlets": authors_in_outlets,
    "retweets by 30 authors": retweeted_authors,
    "retweets, rounded to 2 decimals": lambda random: (retweets(random).round(2), {}),
    "copies among passages": passages_with_copies,
    "the main topic in the metadata": with_main_topic,
}


def source_of(frame, columns):
    """The arguments of `build` for one of WHOLE. Only passages keep their names."""
    source = frame if frame.index.inferred_type == "string" else frame.to_numpy()
    options = {"metadata": pd.DataFrame(columns), "metadata_by_row": True} if columns else {}
    return {"source": source, **options}


def baskets(random, count=3000):
    """Two to four of 30 items each, so equal baskets are ordinary. PLANTED's pairs sell together."""
    place = random.random((count, 30)).argsort(axis=1).argsort(axis=1)
    bought = place < random.integers(2, 5, (count, 1))
    for first, second in PLANTED:
        rows = random.random(count) < 0.01
        bought[rows] = np.isin(np.arange(30), [int(first), int(second)])
    return bought.astype(float)


# Groups between which nothing differs. Each kind gives the shares, and the metadata with `side`.


def in_turn(count, groups):
    """Each of so many things in one of the groups, which follow each other."""
    return np.arange(count) * groups // count


def independent(random, side):
    return named(random.dirichlet(prior(random), len(side))), {"side": side}


def small_groups(random, groups):
    """All groups but the first have 3% of the corpus."""
    side = random.permutation(2000) // 60 + 1
    return independent(random, np.where(side < groups, side, 0))


def by_works(random, sizes, groups, are_named=False):
    frame = in_works(random, sizes)
    side = (random.permutation(len(sizes)) % groups)[works_of(frame)]
    return frame if are_named else frame.reset_index(drop=True), {"side": side}


def coin_for_authors(random, groups):
    frame, columns = by_authors(random, 60, 3000)
    side = (random.permutation(60) % groups)[columns["author"]]
    return frame, columns | {"side": side}


def coin_for_blank_authors(random, groups):
    """Three authors in ten are never named."""
    frame, columns = coin_for_authors(random, groups)
    is_blank = (random.random(60) < 0.3)[columns["author"]]
    return frame, columns | {"author": np.where(is_blank, "", columns["author"].astype(str))}


def coin_for_retweets(random, groups):
    frame = retweets(random)
    return frame, {"side": random.integers(groups, size=2000)[frame.index]}


def unlike_lengths(random, groups):
    """The first group's documents are short, and so each has fewer topics. No mean differs."""
    side = random.integers(groups, size=2000)
    return named(random.gamma(prior(random) * np.where(side == 0, 0.3, 3)[:, None]) + 1e-300), {
        "side": side
    }


NO_DIFFERENCE = {
    "independent, sorted by group": lambda r, groups: independent(r, in_turn(2000, groups)),
    "groups of 3% of the corpus": small_groups,
    "drift in time, groups mixed": lambda r, groups: (
        in_waves(r, 0.99),
        {"side": r.integers(groups, size=2000)},
    ),
    "unnamed works, 400 of 3": lambda r, groups: by_works(r, [3] * 400, groups),
    "unnamed works, 120 of 20": lambda r, groups: by_works(r, [20] * 120, groups),
    "unnamed works, 60 of 20": lambda r, groups: by_works(r, [20] * 60, groups),
    "named works, 60 of 20": lambda r, groups: by_works(r, [20] * 60, groups, are_named=True),
    "named works of 1 to 300": lambda r, groups: by_works(r, uneven(r), groups, are_named=True),
    "short documents against long ones": unlike_lengths,
    "a coin for each author": coin_for_authors,
    "the same, 30% of the authors blank": coin_for_blank_authors,
    "the same, 30% of the cells blank": lambda r, groups: with_blanks(
        r, *coin_for_authors(r, groups)
    ),
    "a coin for each retweeted post": coin_for_retweets,
}
# With six groups, these have about three works or waves to a group, and the groups do differ.
FEW_TO_A_GROUP = {
    "unnamed works, 20 of 50": lambda r, groups: by_works(r, [50] * 20, groups),
    "periods of one work in short waves": lambda r, groups: (
        in_waves(r, 0.9),
        {"side": in_turn(2000, groups)},
    ),
}
