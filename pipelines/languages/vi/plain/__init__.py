"""The Vietnamese plain rules that are code. The others are expressions, in data/plain_rules.toml."""
