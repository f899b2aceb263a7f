"""The host engine: plain NumPy, for a map that is written in it and for small samples."""
