"""The checker: a detector that also weighs a corpus's counts, and suggests what to write."""
