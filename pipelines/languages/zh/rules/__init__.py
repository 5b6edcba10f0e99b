"""The errors that writers of Chinese make."""
