"""LaTeX, text, JSON and SymPy forms of results. It renders them and computes nothing."""
