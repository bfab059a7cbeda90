"""Arithmetic for spo-derive. Internal, and ignorant of estimators.

A SymPy expression is lowered to a tape, differentiated there, and emitted once as Python source.
That source runs in doubles, NumPy arrays, mpmath and Arb, and every result carries an error bound.
"""
