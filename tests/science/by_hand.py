"""The teacher and the student of `symlab.nn.students`, to be stepped by hand on the ambient engine's samples."""

import itertools

import numpy as np
import torch

from symlab.engines.in_torch.engine import literal
from symlab.model.reduction import span_of
from symlab.nn.students import STUDENTS, Teacher


def samples_of(engine):
    """Each input of an engine with its label, and the shifts chosen for it."""
    for first in itertools.count(0, 64):
        inputs, labels, shifts = engine.source.samples(first, 64)
        yield from zip(inputs, labels, [None] * 64 if shifts is None else shifts, strict=True)


class ByHand:
    def __init__(self, settings, problem):
        engine = literal(settings, problem)
        self.samples, self.variation = samples_of(engine), engine.source.variation
        self.teacher = Teacher(torch.tensor(problem.teacher), settings.r, settings.link)
        parts = torch.tensor(problem.starts), settings.student.group, settings.link
        student = STUDENTS[settings.procedure](*parts, squared=settings.loss == "squared", teacher_r=settings.r)
        self.student, self.span = student.requires_grad_(False), span_of(self.teacher.orbit.numpy())

    @property
    def weights(self):
        return self.student.weights.numpy()

    def observe(self, weights=None):
        weights = self.weights if weights is None else weights
        return weights @ self.teacher.orbit.numpy().T, np.linalg.norm(weights @ self.span.T, axis=1)
