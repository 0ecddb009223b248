"""Rollouts: a method moves an arm along paths, one step at a time, and is scored on them."""
