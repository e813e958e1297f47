"""The mathematics and the file formats. Nothing here imports Qt or a sound library."""
