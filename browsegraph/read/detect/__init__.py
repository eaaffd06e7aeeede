"""From the first rows of a file to a `Layout`. Nothing outside this package guesses."""
