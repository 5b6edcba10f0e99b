"""Turn files into documents or into pairs of sentences."""
