"""For the paper: the command that repeats a piece of work, its methods in words, and one page."""
