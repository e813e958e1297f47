"""Methods that group the rows."""
