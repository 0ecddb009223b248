"""The report on a suite or a sweep as a whole."""
