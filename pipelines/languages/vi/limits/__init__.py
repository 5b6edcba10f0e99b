"""What a fix may not change in Vietnamese text."""
