"""Real instances of finite size, and their minimizers. Importing this imports NumPy and SciPy."""

from derive.answers.simulation.run import Trial, simulate

__all__ = ["Trial", "simulate"]
