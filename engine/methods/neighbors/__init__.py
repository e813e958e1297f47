"""The one nearest-neighbour search, and its graph."""
