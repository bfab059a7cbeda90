"""A side is a function under a law. The theorem sees it only through its expected envelope."""
