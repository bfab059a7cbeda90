"""Proofs in ball arithmetic that a compiled system has a root. Nothing here is an estimate."""
