"""The one path from a file or a string to its findings, for every language and model."""
