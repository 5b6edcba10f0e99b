"""What makes errors: recipes, the mixing of generators, and rows from changes."""
