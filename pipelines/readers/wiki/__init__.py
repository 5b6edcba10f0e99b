"""Wikipedia dumps and their markup."""
