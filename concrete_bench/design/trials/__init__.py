"""Propose the trial mixes that are most worth casting next."""
