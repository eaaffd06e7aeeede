"""What is known about documents and topics besides the matrix: metadata, keys and labels."""
