"""One parser for each format. Each finds a document's prose, and writes edits back into it."""
