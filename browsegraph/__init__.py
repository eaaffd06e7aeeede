"""Turn a topic model, or any bipartite graph, into a weighted graph.

    import browsegraph
    graph = browsegraph.build("doctopics.csv", backbone=True)
    graph.write("map.graphml")

The names in `__all__` are the public interface. The modules behind them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from browsegraph.core.errors import BrowsegraphError, InputError, UsageError

if TYPE_CHECKING:
    from browsegraph.api.build import build
    from browsegraph.api.compare import compare
    from browsegraph.api.explain import explain
    from browsegraph.api.from_model import from_model
    from browsegraph.api.graph import Graph
    from browsegraph.api.inspect import inspect
    from browsegraph.api.recommend import recommend
    from browsegraph.api.simulate import simulate
    from browsegraph.write.answers import Report

__version__ = "0.4.0"
__all__ = [
    "BrowsegraphError",
    "Graph",
    "InputError",
    "Report",
    "UsageError",
    "build",
    "compare",
    "explain",
    "from_model",
    "inspect",
    "recommend",
    "simulate",
]


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        """Loaded on first use, since start-up is most of the time on an ordinary model."""
        if name not in __all__:
            raise AttributeError(f"module 'browsegraph' has no attribute {name!r}")
        module = "write.answers" if name == "Report" else f"api.{name.lower()}"
        return getattr(import_module(f"browsegraph.{module}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
