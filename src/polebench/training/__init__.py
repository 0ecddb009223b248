"""Training one cell: encoding, capacity, cohorts, search and resources."""
