"""The figures of a report. Each has its own module, and all share one style."""
