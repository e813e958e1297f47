"""What is worked out from a fit: K, outliers, reconstruction and stability."""
