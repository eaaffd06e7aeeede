"""The scripts that a user would write instead: peers.py NAME INPUT OUTPUT."""

import sys


def browsing(theta):
    theta = theta / theta.sum(axis=1, keepdims=True)
    return theta.T @ theta / theta.sum(axis=0)[:, None]


def write_edges(ids, matrix, output):
    with open(output, "w") as file:  # noqa: PTH123
        file.write("Source,Target,Type,Weight\n")
        for source, row in zip(ids, matrix.tolist(), strict=True):
            for other, weight in zip(ids, row, strict=True):
                if other != source:
                    file.write(f"{source},{other},Directed,{weight}\n")


def with_pandas(path, output):
    import pandas as pd

    frame = pd.read_csv(path, index_col=0)
    write_edges(frame.columns, browsing(frame.to_numpy()), output)


def with_polars(path, output):
    import polars as pl

    frame = pl.read_csv(path).drop("doc")
    write_edges(frame.columns, browsing(frame.to_numpy()), output)


def with_networkx(path, output):
    import networkx as nx
    import pandas as pd

    frame = pd.read_csv(path, index_col=0)
    matrix = pd.DataFrame(browsing(frame.to_numpy()), frame.columns, frame.columns)
    graph = nx.from_pandas_adjacency(matrix, nx.DiGraph)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    if output.endswith(".graphml"):
        nx.write_graphml(graph, output)
    else:
        nx.write_edgelist(graph, output, delimiter=",", data=["weight"])


def with_similaripy(path, output):
    import pandas as pd
    import similaripy
    from scipy.sparse import csr_array

    frame = pd.read_csv(path)
    users, _ = pd.factorize(frame["user"])
    items, ids = pd.factorize(frame["item"])
    matrix = csr_array((frame["rating"].to_numpy("float32"), (items, users)))
    found = similaripy.p3alpha(matrix, alpha=1, k=21, verbose=False).tocoo()  # 20, and itself
    edges = pd.DataFrame({"Source": ids[found.row], "Target": ids[found.col], "Weight": found.data})
    edges[edges.Source != edges.Target].to_csv(output, index=False)


if __name__ == "__main__":
    globals()[f"with_{sys.argv[1]}"](*sys.argv[2:])
