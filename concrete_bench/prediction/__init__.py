"""Predict new mixes with a stored run, and export formulas that work without this package."""
