"""Readers of users' files. Every outcome is the file's values or an `InputError`."""
