"""Precision@10 on MovieLens-100k, against popularity and similaripy's RP3beta.

Every setting is chosen on the validation part. The chosen ones are then fitted to the training
and validation parts together, and scored once on the test part.
"""

import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import similaripy
from scipy.sparse import csr_array

import browsegraph

N, SEED = 10, 0
TEST, VALIDATION = 0.2, 0.16  # of each user's ratings: a fifth, and a fifth of the rest
OVER_POPULARITY, OVER_RP3BETA = 1.6, 0.97
BROWSEGRAPH_GRID = {
    "binary": (False, True),
    "weight_by_length": (False, True),
    "popularity_penalty": (0.4, 0.5, 0.6, 0.7),
    "neighbours": (100, 200, 400, 800),
}
RP3BETA_GRID = {
    "binary": (False, True),
    "alpha": (0.6, 0.8, 1.0, 1.2),
    "beta": (0.4, 0.5, 0.6, 0.7),
    "k": (100, 200, 400, 800, 1682),  # the last is every item
}

Lists = list[list[int]]  # each user's recommended items
Method = Callable[..., Lists]


def run(path: Path) -> None:
    training, validation, test = split(read(path))
    print(
        f"MovieLens: {test.shape[0]:,} users, {test.shape[1]:,} items; {training.nnz:,} training, "
        f"{validation.nnz:,} validation and {test.nnz:,} test ratings (seed {SEED})"
    )
    ours = tuned(by_browsegraph, BROWSEGRAPH_GRID, training, validation)
    theirs = tuned(by_rp3beta, RP3BETA_GRID, training, validation)
    methods: dict[str, tuple[Method, dict[str, Any]]] = {
        "popularity": (by_popularity, {}),
        "browsegraph, defaults": (by_browsegraph, {}),
        "browsegraph, tuned": (by_browsegraph, ours),
        "rp3beta, tuned": (by_rp3beta, theirs),
    }
    known, found = training + validation, {}
    print(f"{f'precision@{N}':22}  validation    test  settings")
    for name, (method, settings) in methods.items():
        before = precision(method(training, **settings), validation)
        found[name] = precision(method(known, **settings), test)
        chosen = ", ".join(f"{key}={value}" for key, value in settings.items())
        print(f"{name:22}  {before:10.4f}  {found[name]:.4f}  {chosen}".rstrip())
    for name in ("browsegraph, defaults", "browsegraph, tuned"):
        for rival, target in (("popularity", OVER_POPULARITY), ("rp3beta, tuned", OVER_RP3BETA)):
            times = found[name] / found[rival]
            verdict = "met" if times >= target else "MISSED"
            print(f"{name} / {rival}: {times:.3f} (target {target}: {verdict})")


def read(path: Path) -> csr_array:
    """Users × items, from GroupLens's u.data or RecBole's ml-100k.inter."""
    if path.is_dir():
        files = (file for name in ("u.data", "ml-100k.inter") for file in sorted(path.rglob(name)))
        path = next(files, path)
    if not path.is_file():
        raise SystemExit(f"{path} is not u.data, ml-100k.inter or a folder that holds one.")
    lines = path.read_text(encoding="utf-8").splitlines()
    table = np.loadtxt(lines, skiprows=0 if lines[0][0].isdigit() else 1, usecols=(0, 1, 2))
    users, items = (np.unique(ids, return_inverse=True)[1] for ids in table.T[:2])
    return csr_array((table[:, 2], (users, items))).sorted_indices()


def split(ratings: csr_array) -> list[csr_array]:
    """The training, validation and test parts."""
    random, part = np.random.default_rng(SEED), np.zeros(ratings.nnz, int)
    for user in range(ratings.shape[0]):
        rated = random.permutation(np.arange(*ratings.indptr[user : user + 2]))
        tested, validated = round(TEST * len(rated)), round(VALIDATION * len(rated))
        part[rated[:tested]] = 2
        part[rated[tested : tested + validated]] = 1
    parts = [ratings.copy() for _ in range(3)]
    for number, matrix in enumerate(parts):
        matrix.data[part != number] = 0
        matrix.eliminate_zeros()
    return parts


def precision(lists: Lists, hidden: csr_array) -> float:
    """The one judge of every method. A short list is not forgiven."""
    hits = 0
    for user, items in enumerate(lists):
        held_out = hidden.indices[hidden.indptr[user] : hidden.indptr[user + 1]]
        hits += len(set(items[:N]) & set(held_out.tolist()))
    return hits / N / hidden.shape[0]


def tuned(
    method: Method, grid: dict[str, Any], training: csr_array, validation: csr_array
) -> dict[str, Any]:
    candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return max(candidates, key=lambda settings: precision(method(training, **settings), validation))


def by_browsegraph(known: csr_array, binary: bool = False, **settings: Any) -> Lists:
    matrix = known.sign() if binary else known
    table = browsegraph.recommend(matrix, all_users=True, n=N, **settings).table
    lists: Lists = [[] for _ in range(known.shape[0])]
    for user, item in zip(table["user"].tolist(), table["item"].tolist(), strict=True):
        lists[int(user)].append(int(item))
    return lists


def by_rp3beta(known: csr_array, binary: bool, **settings: Any) -> Lists:
    matrix = (known.sign() if binary else known).astype(np.float32)
    # Row i holds the walk from item i, so histories multiply it from the left.
    walk = similaripy.rp3beta(matrix.T.tocsr(), verbose=False, **settings)
    return best_unseen(matrix @ walk.toarray(), known)


def by_popularity(known: csr_array) -> Lists:
    return best_unseen(np.tile(known.sign().sum(axis=0), (known.shape[0], 1)), known)


def best_unseen(scores: np.ndarray, known: csr_array) -> Lists:
    scores[known.nonzero()] = -np.inf
    return np.argpartition(-scores, N, axis=1)[:, :N].tolist()


if __name__ == "__main__":
    run(Path(sys.argv[1]))
