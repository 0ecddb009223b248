"""One method's cohorts and batches, as a cell would build them."""

import numpy as np
import torch

from polebench.methods.encoding import fitted_encoder
from polebench.neural.batches import TrainingRows
from polebench.neural.choosing import engine_for
from polebench.neural.engines import LoopEngine
from polebench.neural.training import train
from polebench.runner.planning.data import TaskSource
from polebench.runner.planning.prepare import prepare
from polebench.schema.study import Study
from polebench.search.searching import Searcher

STEPS = 20
"""Rounding grows fast in training, so paths are compared over few steps."""


class Bench:
    def __init__(self, method, dtype=torch.float32, device="cpu", **keys):
        study = Study(**{"samples": 600, "steps": STEPS, "trials": 3, "parameters": 900} | keys)
        prepared = prepare(TaskSource.open(study), [method])
        plan, (spec,), first = prepared.plan, prepared.plan.rows, prepared.source.first
        data = first.data.take(first.split.train)
        searcher = Searcher.in_study(plan, spec, 0, data, data)
        self.method, self.dtype = prepared.entrants[spec.label].method, dtype
        self.problem = searcher.problem(torch.device(device), "torch", print)
        self.encoder = fitted_encoder(self.problem)
        self.rows = TrainingRows(self.problem, self.encoder, dtype)
        self.points = dict(enumerate(searcher.trial_settings))

    def batches(self):
        return self.rows.batches(STEPS, np.random.default_rng(0))

    def cohort(self):
        cohort = self.method.cohort(self.problem, self.encoder, self.points)
        if self.dtype == torch.float64:
            networks = [network.double() for network in cohort.networks]
            cohort.__init__(networks, list(self.points.values()), cohort.capacity)
        return cohort

    def engine(self, asked="torch"):
        engine, self.notices = engine_for(self.cohort, self.rows.probes(), asked, "It", STEPS)
        return engine or LoopEngine(self.cohort())

    def trained(self, engine):
        optimizer = self.method.optimizer(self.problem, engine)
        blocks = self.rows.blocks(STEPS, np.random.default_rng(0))
        list(train(engine, optimizer, blocks, STEPS, self.problem.training.warmup))
        return engine.cohort.weights
