"""One folder for each tab. None imports another; what several need is in `shared`."""
