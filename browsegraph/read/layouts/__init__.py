"""One parser per layout. Each obeys the `Layout` it is given."""
