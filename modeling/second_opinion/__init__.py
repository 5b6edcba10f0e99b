"""A pretrained masked language model, cut to one language, which judges the few places that a checker marks."""
