"""The work that the window, the commands and the Python functions share, one module for each."""
