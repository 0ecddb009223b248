"""Fair, fast and verifiable comparisons of methods that learn near singularities."""
