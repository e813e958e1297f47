"""The cells as they were read, and the columns' roles."""
