"""Multi expression programming. Start at ``regressor``; ``settings`` is cheap to import."""
