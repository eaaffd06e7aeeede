"""From blocks of documents to running sums, and from sums to scores."""
