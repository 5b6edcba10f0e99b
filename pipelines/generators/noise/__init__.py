"""Dense noise, which has a rate for each word where other errors have a count for each sentence."""
