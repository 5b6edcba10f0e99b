"""The commands: options in, progress and results out."""
