"""What is stored: runs' keys and folders, saved models, migrations, and comparisons of runs."""
