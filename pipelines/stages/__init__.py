"""The steps from documents to rows. Each is a function from a batch to a batch and its counts."""
