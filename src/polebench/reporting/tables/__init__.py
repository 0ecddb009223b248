"""One table model, and the tables of a run."""
