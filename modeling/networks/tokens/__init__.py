"""What the networks that read tokens share: the checker and the token taggers."""
