"""The front door: `Problem`, and the functions, laws and results that users hold."""
