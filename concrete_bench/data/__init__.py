"""``Data``, its mixes and splits, and what the core knows of concrete."""
