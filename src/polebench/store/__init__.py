"""Reading and writing run folders, without torch."""
