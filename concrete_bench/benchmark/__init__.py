"""Fixed protocols: stored folds, reference models' predictions, and the leaderboard on them."""
