"""Find results that look computed and not measured: interpolated ones, and too smooth ones."""
