"""A benchmark's leaderboard as tables, a figure, a part of the report and a page of its own."""
