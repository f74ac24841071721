"""What a terminal shows: notes in the command line's words, and a sweep's progress."""
