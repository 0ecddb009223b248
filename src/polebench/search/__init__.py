"""The search that every method gets: its points, calibration and selection."""
