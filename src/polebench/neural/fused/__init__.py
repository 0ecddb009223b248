"""The fused CPU engine: a network's whole step runs as C that is generated for it.

Methods are written once, in PyTorch. `tracing` follows one step of a network, autograd included.
The `rules` turn each of PyTorch's operations into a few `symbolic` ones, which build a `graph`.
`schedule` gathers its nodes into loops, `generation` writes those as C, and `compiler` builds it.
`engine` checks the result against autograd before it trains with it, and `optimizers` holds the
compiled Adam and SOAP.
"""
