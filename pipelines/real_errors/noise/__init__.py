"""Fit rules of dense noise to pairs of noisy and corrected sentences."""
