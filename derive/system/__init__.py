"""From two envelopes to the objective (3), its equations, closed forms and regimes."""
