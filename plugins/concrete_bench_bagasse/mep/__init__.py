"""Multi expression programming. ``regressor`` is the entry point; ``settings`` imports quickly."""
