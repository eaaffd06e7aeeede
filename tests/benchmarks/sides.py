"""--contrast on groups between which nothing differs: sides.py [FOLDER]"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from clumped import CORPORA, build, real_models
from timing import target

from noise import FEW_TO_A_GROUP, NO_DIFFERENCE, source_of  # isort: skip  (clumped finds it)


def differs(graph):
    tables = (graph.nodes, graph.edges)
    return any((table.p_contrast <= 0.05).any() for table in tables if "p_contrast" in table)


def two_groups():
    for name, make in (NO_DIFFERENCE | FEW_TO_A_GROUP).items():
        graphs = [
            build(**source_of(*make(random, 2)), contrast="side=0,1")
            for random in map(np.random.default_rng, range(CORPORA))
        ]
        print(f"  {name}")
        tested = [graph.nodes.p_contrast.notna().any() for graph in graphs]
        target("% of corpora that were tested", 100 * np.mean(tested), least=100)
        target("% where something differs", 100 * np.mean(list(map(differs, graphs))), most=10)


def novels(folder):
    table, frame = pd.read_csv(folder / "novels" / "novels.csv"), real_models(folder)["novels"]
    author, names = table.author.factorize()
    found = []
    for random in map(np.random.default_rng, range(CORPORA)):
        is_blank = (random.random(len(names)) < 0.3)[author]
        side = random.choice(["a", "b"], len(names))[author]
        metadata = table.assign(side=side, author=table.author.mask(is_blank))
        found.append(differs(build(frame, metadata=metadata, contrast="side=a,b")))
    print("  novels, a coin for each author, 30% of them blank")
    target("% where something differs", 100 * np.mean(found), most=10)


if __name__ == "__main__":
    logging.getLogger("browsegraph").setLevel(logging.ERROR)
    two_groups()
    if sys.argv[1:]:
        novels(Path(sys.argv[1]))
