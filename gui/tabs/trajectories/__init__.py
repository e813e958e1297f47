"""A population's state moving through time."""
