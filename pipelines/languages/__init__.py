"""All that gecforge knows of each language."""
