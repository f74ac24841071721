"""``Data``, its splits and the data check."""
