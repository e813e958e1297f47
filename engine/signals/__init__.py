"""Sound and EEG: from a recording to its sources."""
