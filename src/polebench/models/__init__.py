"""Stored models: loading and exporting them."""
