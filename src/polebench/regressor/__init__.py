"""`PoleRegressor`: the benchmark's search as a scikit-learn estimator, for people who have data."""
