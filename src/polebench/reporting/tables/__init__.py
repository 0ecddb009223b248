"""The tables of a run, and the format-independent `Table` class that holds them."""
