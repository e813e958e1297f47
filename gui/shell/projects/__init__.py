"""Saving and opening projects, asking about unsaved work, and recovery."""
