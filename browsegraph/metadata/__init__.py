"""Files about the documents: opening them, joining them, and choosing documents by them."""
