"""The results folder: runs' keys and files, saved models, migrations and staleness."""
