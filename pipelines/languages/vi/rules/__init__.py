"""The errors that writers of Vietnamese make."""
