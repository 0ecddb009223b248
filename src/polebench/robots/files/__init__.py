"""Read a chain from a URDF, xacro or MJCF file. `reading.read_robot` is the entry point."""
