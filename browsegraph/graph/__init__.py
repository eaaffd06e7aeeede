"""From scores to a graph: pruning, communities and positions."""
