"""The tables, figures and pages that report a run. This package does not need torch."""
