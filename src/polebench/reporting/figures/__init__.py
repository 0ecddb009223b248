"""The figures of a report, one to a file, in one style."""
