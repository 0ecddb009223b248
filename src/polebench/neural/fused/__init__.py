"""The fused CPU engine: a network's whole step runs as C that is generated for it.

Methods are written once, in PyTorch. `tracing` records the operations of one training step,
including the backward pass. The `rules` turn each of PyTorch's operations into a few `symbolic`
ones, which build a `graph`. `schedule` gathers the graph's nodes into loops, `generation` writes
the loops as C, and `compiler` builds that C. `engine` checks the compiled step against autograd
before training, and `optimizers` holds the compiled Adam and SOAP.
"""
