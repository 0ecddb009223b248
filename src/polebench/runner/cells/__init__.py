"""What a worker does: compute one cell, which is one method on one seed, or rehearse a method."""
