"""Letters, syllables, words and parts of speech of Vietnamese."""
