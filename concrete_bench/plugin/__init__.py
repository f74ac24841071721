"""What a plugin is, and how one is found by name. The built-in ones are in ``plugins/``."""
