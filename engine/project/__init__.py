"""Saved work: what it consists of, its file, and the formats before today's."""
