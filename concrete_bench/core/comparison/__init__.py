"""Compare runs: repeats, rankings with paired tests, the best run, and tables of scores."""
