"""Delimited text: cutting it into chunks, cells and numbers."""
