"""The figures of docs/regressor.md.

python studies/regressor.py picture           draws docs/regressor.png
python studies/regressor.py poles             lists the poles found in known functions
python studies/regressor.py times             times the default fit on 300 and on 20,000 rows
python studies/regressor.py tasks             errors and coverage on built-in tasks with noise
python studies/regressor.py tables --data DIR errors and coverage on measurements
"""

import argparse
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from polebench import PoleRegressor
from polebench.schema.study import TaskOptions
from polebench.scoring.errors import relative_distance
from polebench.tasks.catalog import open_task

TASKS = ("thin-lens", "coulomb", "lorentz", "stub", "lennard-jones", "resonator", "slit")
ROWS, TEST_ROWS, NOISE, COVERAGE = 300, 4000, 0.05, 0.9


def baselines(inputs, outputs, seed):
    """Return what people use today, by name. Each gets standardised inputs and targets."""
    kernel = ConstantKernel() * RBF(np.ones(inputs)) + WhiteKernel(noise_level_bounds=(1e-10, 10))
    boosting = HistGradientBoostingRegressor(random_state=seed)
    models = {
        "Boosting": MultiOutputRegressor(boosting) if outputs > 1 else boosting,
        "MLP": MLPRegressor(random_state=seed),
        "GP": GaussianProcessRegressor(),
        "GP, fitted kernel": GaussianProcessRegressor(kernel),
    }
    return {
        name: TransformedTargetRegressor(
            make_pipeline(StandardScaler(), model), transformer=StandardScaler()
        )
        for name, model in models.items()
    }


def real_columns(y):
    return np.ascontiguousarray(y).reshape(len(y), -1).view(float)


def predictions(x, y, new_x, seed):
    """Return a fitted PoleRegressor, and everyone's answers to `new_x` as real columns."""
    model = PoleRegressor(random_state=seed).fit(x, y)
    answers = {"PoleRegressor": real_columns(model.predict(new_x))}
    for name, baseline in baselines(x.shape[1], real_columns(y).shape[1], seed).items():
        with warnings.catch_warnings(action="ignore"):
            answers[name] = baseline.fit(x, real_columns(y)).predict(new_x).reshape(len(new_x), -1)
    return model, answers


def errors(answers, truth, y):
    """Return each model's relative error, and its RMSE with refusals filled in by the median."""
    typical = np.median(np.linalg.norm(real_columns(y), axis=1))
    median, truth = np.median(real_columns(y), axis=0), real_columns(truth)
    return [
        [
            relative_distance(each, truth, typical).mean(),
            np.sqrt(np.square(np.where(np.isnan(each), median, each) - truth).mean()),
        ]
        for each in answers.values()
    ]


def covered(model, x, y):
    """Return, for each row and real column, whether the interval holds it and is finite."""
    low, high = map(real_columns, model.predict_interval(x, COVERAGE))
    return (low <= real_columns(y)) & (real_columns(y) <= high), np.isfinite(low)


class Table:
    """Prints Markdown, a row at a time. Errors are geometric means over seeds."""

    def __init__(self, *last_titles):
        self.names = ["PoleRegressor", *baselines(1, 1, 0)]
        titles = ["", "It keeps", *self.names, "Lowest RMSE", *last_titles]
        print("|", " | ".join(titles), "|\n|" + "---|" * len(titles))

    def add(self, title, methods, errors_by_seed, *shares):
        relative, rmse = np.exp(np.log(errors_by_seed).mean(axis=0)).T
        kept = ", ".join(f"`{name}`" for name, _ in Counter(methods).most_common())
        marked = [
            f"**{each:.2g}**" if each == relative.min() else f"{each:.2g}" for each in relative
        ]
        entries = [title, kept, *marked, self.names[rmse.argmin()]]
        print("|", " | ".join(entries + [f"{share:.0%}" for share in shares]), "|", flush=True)


def noisy_rows(name, count, rng):
    data = open_task(name, TaskOptions()).sample(count, rng)
    return data, data.targets * rng.normal(1, NOISE, data.targets.shape)


def tasks(seeds, _):
    table = Table("Covered", "Of the nearest tenth", "Refused in it")
    for name in TASKS:
        methods, by_seed, shares = [], [], []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            (train, y), (test, new_y) = (noisy_rows(name, n, rng) for n in (ROWS, TEST_ROWS))
            model, answers = predictions(train.inputs, y, test.inputs, seed)
            methods.append(model.method_)
            by_seed.append(errors(answers, test.targets, y))
            holds, is_finite = covered(model, test.inputs, new_y)
            near = np.argsort(test.distance)[: TEST_ROWS // 10]
            shares.append([holds.mean(), holds[near].mean(), 1 - is_finite[near].mean()])
        table.add(f"`{name}`", methods, by_seed, *np.mean(shares, axis=0))


def measurements(folder):
    """Yield each table's name, inputs and targets. The first five have poles or sharp peaks."""
    text = (folder / "measured/Querry-o.yml").read_text("utf-8")
    wavelength, n, k = np.loadtxt(text.partition("data: |")[2].splitlines()).T
    infrared = wavelength >= 2.5
    yield "Sapphire's permittivity", 1e4 / wavelength[infrared], ((n + 1j * k) ** 2)[infrared]
    hz, db, degrees = np.loadtxt(next(folder.glob("measured/NYU2D*.csv")), delimiter=",").T
    yield "A superconducting notch", hz, 10 ** (db / 20) * np.exp(1j * np.radians(degrees))
    yield "Hadron production", *np.loadtxt(next(folder.glob("measured/rpp*")), comments="*").T[:2]
    day, magnitude, _ = np.loadtxt(next(folder.glob("measured/MOA*")), comments=("\\", "|")).T
    near = np.abs(day - 2454656.4) <= 50
    yield "A microlensing event", day[near], 10 ** (-0.4 * (magnitude[near] - 18))
    yield "Eckerle4", *np.loadtxt(folder / "nist/Eckerle4.dat", skiprows=60).T[::-1]
    for name in ("hahn1", "kirby2", "thurber", "ryegrass"):
        yield name.title(), *np.loadtxt(folder / f"tables/{name}.csv", delimiter=",", skiprows=1).T
    yield "Diabetes", *load_diabetes(return_X_y=True)


def tables(seeds, folder):
    table = Table("Covered")
    for name, x, y in measurements(folder):
        x, methods, by_seed, shares = x.reshape(len(x), -1), [], [], []
        for seed in seeds:
            order = np.random.default_rng(seed).permutation(len(x))
            train, test = np.split(order, [min(ROWS, round(0.75 * len(x)))])
            model, answers = predictions(x[train], y[train], x[test], seed)
            methods.append(model.method_)
            by_seed.append(errors(answers, y[test], y[train]))
            shares.append(covered(model, x[test], y[test])[0].mean())
        table.add(f"{name} ({len(train)})", methods, by_seed, np.mean(shares))


def poles(seeds, _):
    """Print what is found along the first input, with the others at 0. True poles are at 0.3."""
    functions = {
        "1/(x − 0.3)": (1, lambda x: 1 / (x - 0.3)),
        "1/(x − 0.3)²": (1, lambda x: 1 / (x - 0.3) ** 2),
        "(2 + v)/(x − 0.3 − u²/3)": (3, lambda x, u, v: (2 + v) / (x - 0.3 - u**2 / 3)),
        "exp(u)/sin(x − 0.3 − u/3)": (2, lambda x, u: np.exp(u) / np.sin(x - 0.3 - u / 3)),
        "1/√abs(x − 0.3)": (1, lambda x: np.abs(x - 0.3) ** -0.5),
        "exp(4x)": (1, lambda x: np.exp(4 * x)),
        "exp(−50x²)": (1, lambda x: np.exp(-50 * x**2)),
        "sin(6x) cos(2u)": (2, lambda x, u: np.sin(6 * x) * np.cos(2 * u)),
    }
    for name, (inputs, function) in functions.items():
        at, found = 0.3 * np.eye(inputs)[:1], []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            x = rng.uniform(-1, 1, (ROWS, inputs))
            y = function(*x.T) * rng.normal(1, NOISE, ROWS) + rng.normal(0, 0.02, ROWS)
            model = PoleRegressor(random_state=seed).fit(x, y)
            listed = [f"{place:.4f} (width {width:.2g})" for place, width, _ in model.poles(0, at)]
            found.append(f"{', '.join(listed) or 'none'}; at 0.3, {model.predict(at)[0]:.3g}")
        print(name, *found, sep=" | ", flush=True)


def times(seeds, _):
    rng = np.random.default_rng(seeds[0])
    cases = []
    for name, count in [*((name, ROWS) for name in TASKS), ("stub", 20_000)]:
        data, y = noisy_rows(name, count, rng)
        cases.append((name, data.inputs, y))
    for count in (ROWS, 20_000):  # A network suits this, and so is fitted to every fold.
        x = rng.uniform(-1, 1, (count, 5))
        cases.append(("a crease", x, np.abs(x.sum(axis=1)) + rng.normal(0, 0.02, count)))
    for name, x, y in cases:
        start = time.process_time()
        method = PoleRegressor().fit(x, y).method_
        print(f"{name}, {len(x):,} rows: {method} in {time.process_time() - start:.1f} s of CPU")


def picture(seeds, _):
    rng = np.random.default_rng(seeds[0])
    left, right = pyplot.subplots(1, 2, figsize=(9, 3.2), layout="constrained")[1]
    x = rng.uniform([280, 0], [360, 1], (ROWS, 2))
    y = 50 / (x[:, 0] - 315 - 10 * x[:, 1]) * rng.normal(1, 0.15, ROWS)
    PoleRegressor().fit(x, y).plot(along=0, at=[0, 0.5], ax=left)
    left.set(xlabel="temperature (K)", title="A pole that moves with a second input")
    f = rng.uniform(4.5, 5.5, ROWS)
    y = 1 - 0.8 / (1 + 2j * 60 * (f / 5 - 1)) + [1, 1j] @ rng.normal(0, 0.03, (2, ROWS))
    PoleRegressor().fit(f[:, None], y).plot(ax=right)
    right.set(xlabel="frequency (GHz)", title="A complex resonance")
    right.legend(frameon=False, fontsize="small", loc=(0.01, 0.42))
    pyplot.savefig(Path(__file__).parents[1] / "docs" / "regressor.png", dpi=110)


if __name__ == "__main__":
    commands = {each.__name__: each for each in (picture, poles, times, tasks, tables)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    commands[options.command](options.seeds, options.data)
