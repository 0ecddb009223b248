"""The fused CPU engine: a network's whole step runs in C while its activations are in cache.

Methods stay written once, in PyTorch. `tracing` records what a loss and its gradient do, `tape`
holds that as instructions on rows of samples, and `kernel.c` runs them between the trunk's passes.
"""
