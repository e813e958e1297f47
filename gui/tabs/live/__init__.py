"""A stream's state as it arrives."""
