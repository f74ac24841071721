"""What any program needs of the operating system: whole files, and processes that end with it."""
