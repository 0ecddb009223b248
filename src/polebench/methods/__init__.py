"""The classes for writing a method of your own. The built-in methods use nothing else.

A method is a `Head` on the shared trunk, a `torch.nn.Module`, an estimator with `fit` and
`predict`, or a `Formula`. The names in `__all__` are public; the modules in this package are not.
"""

from polebench.methods.activation import RationalActivation
from polebench.methods.batch import Batch
from polebench.methods.formula import Formula
from polebench.methods.head import Emitted, Head
from polebench.methods.spaces import Choice, Integer, Linear, Log
from polebench.schema.arrays import Prediction
from polebench.schema.settings import Settings
from polebench.schema.signature import Signature

__all__ = [
    "Batch",
    "Choice",
    "Emitted",
    "Formula",
    "Head",
    "Integer",
    "Linear",
    "Log",
    "Prediction",
    "RationalActivation",
    "Settings",
    "Signature",
]
