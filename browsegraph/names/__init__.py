"""What topics are called: their words, and the labels that people give them."""
