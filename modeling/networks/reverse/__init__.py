"""The reverse tagger: it learns from people's corrections which errors to put into right text."""
