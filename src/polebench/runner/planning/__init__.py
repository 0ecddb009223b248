"""Turning a user's request into a plan in which every default is filled in."""
