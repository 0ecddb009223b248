"""Readers of users' files. Each either returns the file's values or raises an `InputError`."""
