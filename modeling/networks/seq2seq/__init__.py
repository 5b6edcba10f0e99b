"""The Chinese paper's encoder-decoders."""
