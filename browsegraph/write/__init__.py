"""From a graph to files: one module per format."""
