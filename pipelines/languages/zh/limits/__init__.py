"""What a fix may not change in Chinese text."""
