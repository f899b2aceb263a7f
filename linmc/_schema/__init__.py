"""What a model remembers of its data, and what cells mean: shared by readers and encoders."""
