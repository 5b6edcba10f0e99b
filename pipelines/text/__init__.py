"""Batches of strings, their hashes and alignments, and the Numba set-up. It knows no language."""
