"""The linear algebra that the methods share."""
