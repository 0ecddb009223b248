"""The tasks that ship with polebench, by field. `tasks/catalog.py` lists them."""
