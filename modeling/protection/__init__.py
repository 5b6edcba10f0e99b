"""What a checker leaves alone in either language: markup, addresses, code, and the terms that a user lists."""
