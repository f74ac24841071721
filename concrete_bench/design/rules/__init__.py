"""The rules that a standard, a user and the tested mixes make."""
