"""What a study asks for and what a run stores. No behaviour beyond validation."""
