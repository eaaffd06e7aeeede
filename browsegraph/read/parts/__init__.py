"""The kinds of input that hold a matrix. Each opens as a `Part` of the corpus."""
