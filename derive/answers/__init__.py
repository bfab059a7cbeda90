"""Numbers from the derived systems."""
