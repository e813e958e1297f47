"""Streams: their sources, their capture, and the fit that follows them."""
