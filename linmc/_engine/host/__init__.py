"""The host engine: a structured map in plain NumPy, where its decoder is. It needs no JAX."""
