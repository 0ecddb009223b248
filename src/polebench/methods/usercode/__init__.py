"""A user's method or task: finding it, keeping its source, and sending it to workers."""
