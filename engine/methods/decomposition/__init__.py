"""Methods that factor the data, or its kernel, into components."""
