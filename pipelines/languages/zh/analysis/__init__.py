"""Characters, sounds, words and parts of speech of Chinese."""
