"""The app: screens in a browser over the same cards, runs and functions as the commands."""
