"""Paths, object stores, folders that change all at once, and opening a dataset."""
