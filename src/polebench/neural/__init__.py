"""Training the methods that are networks: heads on the shared trunk, and users' modules.

The trials of one search are trained side by side, as a *cohort*. An *engine* computes the cohort's
losses and gradients, an *optimiser* moves its weights, and `training` is the loop around the two.
"""
