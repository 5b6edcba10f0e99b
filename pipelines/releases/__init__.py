"""Publish datasets without the text that may not go out, and restore that text."""
