"""What every other layer uses: array types, errors, options, progress, threads and wording."""
