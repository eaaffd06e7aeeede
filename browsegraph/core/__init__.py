"""What every stage shares: errors, limits, array types and the worker pool."""
