"""Train a model of any kind."""
