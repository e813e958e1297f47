"""The steps from the bytes of a text file to its numbers and labels."""
