"""Errors that people made: import them as a dataset, or fit a recipe to them."""
