"""What the networks that read characters share."""
