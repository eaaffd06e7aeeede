"""What every stage shares: errors, limits, options, array types and the worker pool."""
