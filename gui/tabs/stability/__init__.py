"""Which axes can be trusted."""
