"""Checking a run folder against the rules. Only a rerun needs torch."""
