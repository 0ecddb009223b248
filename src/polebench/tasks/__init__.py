"""Tasks: where datasets, splits and rollouts come from."""
