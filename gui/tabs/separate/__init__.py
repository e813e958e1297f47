"""A recording and its sources."""
