"""A task of your own: polebench run examples/my_task.py:Tangent"""

import numpy as np

import polebench


class Tangent(polebench.Task):
    name = "tangent"
    true_poles = True
    distance_name = "|cos x|"
    edges = (0.003, 0.01, 0.03, 0.1)

    def sample(self, count, rng):
        x = rng.uniform(0, np.pi, count)
        return polebench.Dataset(inputs=x, targets=np.tan(x), distance=np.abs(np.cos(x)))

    def metrics(self, data, prediction):
        right = prediction.answered & (prediction.value * data.targets > 0)[:, 0]
        return {"right_sign": right.mean()}
