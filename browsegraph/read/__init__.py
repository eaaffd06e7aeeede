"""From bytes to blocks of documents."""
