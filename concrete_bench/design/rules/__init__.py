"""A design's constraints, called rules: from a standard, the user and the tested mixes."""
