"""Preprocessing steps that only the tests know, to show what follows from a class and a line."""

from dataclasses import dataclass

import numpy as np
import pytest

from engine.core.arrays import Floats
from engine.core.options import Option
from engine.data.preprocessing import STEPS
from engine.data.steps import Transform


@dataclass(frozen=True, eq=False)
class Log(Transform):
    title = "Transform"
    options = (
        Option("logs", "Logs", "take logs", "none", {"none": "None", "log": "Log"}),
        Option("pseudocount", "Pseudocount", "add this first", 1, least=0),
    )

    pseudocount: int

    @classmethod
    def fit(cls, table, options, progress):
        return cls(options["pseudocount"])

    def transform(self, values, at):
        return np.log(values + self.pseudocount)

    def inverse_transform(self, values, at):
        return np.exp(values) - self.pseudocount

    def describe(self):
        return f"Each value x became log(x + {self.pseudocount})."


@dataclass(frozen=True, eq=False)
class MedianOfRatios(Transform):
    title = "Normalising"
    options = (Option("resize", "Resize", "by size", "none", {"none": "None", "ratios": "Ratios"}),)

    reference: Floats

    @classmethod
    def fit(cls, table, options, progress):
        def add_up(slabs):
            sums = np.zeros((2, len(table.names)))
            for rows, columns in slabs:
                logs = np.log(table.matrix.read(rows, columns))
                sums[:, columns] += np.nansum(logs, axis=0), np.isfinite(logs).sum(axis=0)
            return sums

        total, n = sum(table.matrix.sweep(add_up, progress))
        return cls(np.exp(total / n))

    def row_terms(self, rows):
        return np.nanmedian(rows / self.reference, axis=1, keepdims=True)

    def transform(self, values, at):
        return values / at.row_terms

    def inverse_transform(self, values, at):
        return values * at.row_terms

    def describe(self):
        return "Each row was divided by its median ratio to the geometric means."


BOTH = {"resize": "ratios", "logs": "log"}


@pytest.fixture
def extra_steps():
    STEPS[:0] = [MedianOfRatios, Log]
    yield
    del STEPS[:2]


def counts(n_rows, n_columns, seed=0):
    random = np.random.default_rng(seed)
    signal = random.normal(size=(n_rows, 2)) * [0.6, 0.3] @ random.normal(size=(2, n_columns))
    return 1.0 + random.poisson(np.exp(4 + signal + random.normal(0, 0.7, (n_rows, 1))))


class ByNumpy:
    """Both steps and a standardised PCA of `values`, on whole arrays."""

    def __init__(self, values):
        self.reference = np.exp(np.log(values).mean(axis=0))
        logs = self.logs(values)
        self.mean, self.deviation = logs.mean(axis=0), logs.std(axis=0, ddof=1)
        _, lengths, axes = np.linalg.svd((logs - self.mean) / self.deviation, full_matrices=False)
        self.variances, self.axes = lengths[:2] ** 2 / (len(values) - 1), axes[:2].T
        self.axes *= np.sign(self.axes[np.abs(self.axes).argmax(axis=0), [0, 1]])

    def sizes(self, values):
        return np.median(values / self.reference, axis=1, keepdims=True)

    def logs(self, values):
        return np.log1p(values / self.sizes(values))

    def scores(self, values):
        return (self.logs(values) - self.mean) / self.deviation @ self.axes

    def rebuilt(self, values):
        logs = self.scores(values) @ self.axes.T * self.deviation + self.mean
        return np.expm1(logs) * self.sizes(values)
