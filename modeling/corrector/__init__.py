"""The Chinese corrector: an edit tagger, and three encoder-decoders."""
