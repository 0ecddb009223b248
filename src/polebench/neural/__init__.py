"""Heads and modules on cohorts: the trunk, the engines and the optimisers."""
