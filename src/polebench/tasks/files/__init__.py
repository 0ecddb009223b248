"""Tasks made from a user's file: a table, a Touchstone sweep, a robot or a ZeroProofML dataset."""
