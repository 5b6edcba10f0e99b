"""The tagger that keeps, deletes, replaces or appends characters."""
