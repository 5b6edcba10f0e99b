"""The insides of a Word file: its archive, its paragraphs, and tracked changes."""
