"""The one neighbour search, and what is built on its graph."""
