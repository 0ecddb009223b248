"""Running studies.

`planning/` turns a request into plans, `cells/` computes one method on one seed, and `workers/`
runs many cells at once. The modules at this level resume a folder and write its records.
"""
