"""A corpus and the measures together: scores, and the evidence for each."""
