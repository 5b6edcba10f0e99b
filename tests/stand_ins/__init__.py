"""Local servers that play the outside services."""
