"""A head of your own: polebench run --method examples/my_head.py:MyHead"""

from polebench.methods import Head, Log


class MyHead(Head):
    """y = PQ/(Q² + ε²): Tikhonov's damping, which falls to zero at the pole."""

    extra = "denominator"
    space = {"epsilon": Log(1e-3, 1e-5, 1e-1)}

    def value(self, emitted, settings):
        q = emitted.q
        return emitted.p * q / (q**2 + settings["epsilon"] ** 2)

    def confidence(self, emitted, settings):
        return emitted.q.abs().squeeze(-1)
