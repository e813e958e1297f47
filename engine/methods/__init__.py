"""Every way to reduce a table, and the one pipeline that runs them."""
