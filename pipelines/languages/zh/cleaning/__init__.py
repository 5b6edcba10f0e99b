"""Turn Chinese documents into sentences that are fit to use."""
