"""What the app draws. All text from users reaches the page through ``show``."""
