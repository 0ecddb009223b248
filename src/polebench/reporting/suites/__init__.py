"""What is said of a suite or a sweep as a whole."""
