"""Answers for new mixes from a stored run, and formulas that give them without us."""
