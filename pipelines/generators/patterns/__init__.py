"""The pattern engine: finds words in their context, and changes them. It knows no language."""
