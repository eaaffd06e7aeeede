"""What the library offers and the commands run: one module per task."""
