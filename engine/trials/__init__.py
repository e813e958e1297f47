"""Trials: from spikes or channels on a clock to time bins."""
