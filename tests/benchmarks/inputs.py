"""Seeded benchmark inputs: inputs.py PATH, where the file name says which."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl


def theta(documents=300_000, topics=100):
    return np.random.default_rng(0).dirichlet(np.full(topics, 0.1), documents)


def table(documents=300_000, topics=100):
    values = pl.DataFrame(theta(documents, topics), [f"t{i}" for i in range(topics)], orient="row")
    return values.insert_column(0, pl.Series("doc", [f"doc{i}" for i in range(documents)]))


def with_years(path):
    years = np.random.default_rng(1).integers(1800, 2000, 300_000)
    table().insert_column(1, pl.Series("year", years)).write_csv(path)


def passages(documents=300_000, topics=100):
    """In works of 100, which have their own favourite topics."""
    random = np.random.default_rng(0)
    tastes = random.gamma(0.5, size=(documents // 100, topics)).repeat(100, axis=0)
    values = tastes * random.gamma(0.3, size=tastes.shape) + 1e-4
    frame = pl.DataFrame(
        values / values.sum(1, keepdims=True), [f"t{i}" for i in range(topics)], orient="row"
    )
    return frame.insert_column(
        0, pl.Series("doc", [f"w{i // 100}_{i % 100:02}" for i in range(documents)])
    )


def works(path):
    pl.DataFrame({"work": [f"w{i}" for i in range(2000)], "side": ["a", "b"] * 1000}).write_csv(
        path
    )


def blog_of_each_post():
    return np.random.default_rng(1).integers(20, size=200_000)


def posts(path, topics=40):
    """Whole documents from 20 blogs, each of which has its favourite topics."""
    random = np.random.default_rng(0)
    tastes = random.gamma(4, size=(20, topics))[blog_of_each_post()]
    values = tastes * random.gamma(0.3, size=tastes.shape) + 1e-4
    frame = pl.DataFrame(
        values / values.sum(1, keepdims=True), [f"t{i}" for i in range(topics)], orient="row"
    )
    frame.insert_column(0, pl.Series("doc", [f"doc{i}" for i in range(len(frame))]))
    frame.write_csv(path)


def blogs(path):
    names = [f"blog{number}" for number in blog_of_each_post()]
    pl.DataFrame({"doc": [f"doc{i}" for i in range(len(names))], "blog": names}).write_csv(path)


def repeated(path, times):
    """To standard output, with other names each time."""
    header, _, rows = path.read_bytes().partition(b"\n")
    sys.stdout.buffer.write(header)
    for letter in b"abcdefghij"[:times]:
        sys.stdout.buffer.write((b"\n" + rows[:-1]).replace(b"\nw", b"\n" + bytes([letter])))


def another_run(seed, path):
    """The same documents in another order, with the topics shuffled and blurred."""
    random = np.random.default_rng(seed + 1)
    values = (
        theta(100_000)[:, random.permutation(100)]
        + random.dirichlet(np.full(100, 0.1), 100_000) / 2
    )
    frame = pl.DataFrame(values / 1.5, [f"t{i}" for i in range(100)], orient="row")
    frame.insert_column(0, pl.Series("doc", [f"doc{i}" for i in range(100_000)]))
    frame[random.permutation(100_000)].write_csv(path)


def shards(path):
    path.mkdir(exist_ok=True)
    for number, part in enumerate(table(40_000, 40).iter_slices(20)):
        part.write_csv(path / f"{number:04}.csv")


def mallet_dense(path):
    table().with_row_index().write_csv(path, separator="\t", include_header=False)


def mallet_pairs(path, threshold=0.0):
    with path.open("w") as file:
        file.write("#doc name topic proportion ...\n")
        for index, row in enumerate(theta()):
            order = np.argsort(-row)[: np.count_nonzero(row >= threshold)]
            pairs = zip(order.tolist(), row[order].tolist(), strict=True)
            file.write(f"{index}\tdoc{index}\t" + "".join(f"{t}\t{v}\t" for t, v in pairs) + "\n")


def ratings(path, rows=5_000_000, users=200_000, items=50_000):
    """Item popularity falls as 1/rank^0.8, and users' activity is log-normal."""
    random = np.random.default_rng(0)
    popularity, activity = 1 / np.arange(1, items + 1) ** 0.8, random.lognormal(0, 0.8, users)
    draws = rows + rows // 10
    user = random.choice(users, draws, p=activity / activity.sum())
    item = random.permutation(items)[random.choice(items, draws, p=popularity / popularity.sum())]
    pairs = random.permutation(np.unique(user * items + item))[:rows]
    rating = random.integers(1, 6, rows)
    frame = pl.DataFrame({"user": pairs // items, "item": pairs % items, "rating": rating})
    frame.write_csv(path)


MAKERS = {
    "wide.csv": lambda path: table().write_csv(path),
    "semicolons.csv": lambda path: table().write_csv(path, separator=";", decimal_comma=True),
    "passages.csv": lambda path: passages().write_csv(path),
    "shuffled.csv": lambda path: (
        passages().sample(fraction=1, shuffle=True, seed=0).write_csv(path)
    ),
    "20000.csv": lambda path: passages(20_000, 40).write_csv(path),
    "200000.csv": lambda path: passages(200_000, 40).write_csv(path),
    "works.csv": works,
    "posts.csv": posts,
    "blogs.csv": blogs,
    "years.csv": with_years,
    "mallet-dense.txt": mallet_dense,
    "mallet-pairs.txt": mallet_pairs,
    "mallet-ragged.txt": lambda path: mallet_pairs(path, 0.0001),
    "many-topics.csv": lambda path: table(20_000, 1000).write_csv(path),
    "documents.csv": lambda path: table(40_000, 40).write_csv(path),
    "shards": shards,
    "ratings.csv": ratings,
    **{f"run{seed}.csv": partial(another_run, seed) for seed in range(10)},
}

if __name__ == "__main__" and sys.argv[2:]:
    repeated(Path(sys.argv[1]), int(sys.argv[2]))
elif __name__ == "__main__":
    wanted = Path(sys.argv[1])
    unfinished = wanted.with_suffix(".part")
    MAKERS[wanted.name](unfinished)
    unfinished.replace(wanted)
