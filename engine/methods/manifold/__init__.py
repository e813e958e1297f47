"""Methods that lay the rows out on a map."""
