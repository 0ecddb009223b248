"""A damping scheme of your own: polebench run ur5 --methods dls,examples/my_formula.py:ErrorDamping

The damping grows with the displacement that is asked for, so the arm slows down when its target is
out of reach (after Sugihara 2011, "Solvability-unconcerned inverse kinematics").
"""

import numpy as np

from polebench.methods import Formula, Log


class ErrorDamping(Formula):
    inference_side = ("jacobian",)
    space = {"gain": Log(0.5, 0.01, 5.0), "floor": Log(1e-4, 1e-7, 1e-2)}

    def answer(self, inputs, side, settings):
        jacobian = side["jacobian"]
        rows = jacobian.shape[1]
        dx = inputs[:, -rows:, None]
        damping = settings["gain"] * np.square(dx).sum(axis=1, keepdims=True) + settings["floor"]
        damped = jacobian @ jacobian.mT + damping * np.eye(rows)
        return (jacobian.mT @ np.linalg.solve(damped, dx))[..., 0]
