"""The built-in tasks whose rows are published measurements."""
