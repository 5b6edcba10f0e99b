"""The Vietnamese error detector."""
