"""What K components keep of a row, and what they lose."""
