"""What the user states: functions, laws and numbers, from Python objects or from text."""
