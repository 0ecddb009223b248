"""The hyperparameter search that every method gets."""
