"""The arithmetic of the maps that are found by descent or training."""
