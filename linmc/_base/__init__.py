"""What every other package may use. It imports none of them, and each module stands alone."""
