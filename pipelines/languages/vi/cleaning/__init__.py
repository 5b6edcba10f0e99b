"""Turn Vietnamese documents into sentences that are fit to use."""
