"""Whether a candidate agrees with a gradient, up to rounding."""

from __future__ import annotations

import math

import torch

from autograd_widgets.model.graph import squeezed
from autograd_widgets.model.measures import Agreement
from autograd_widgets.probes.numbers import dtype_name


class Judge:
    def __init__(self, truth: torch.Tensor, relative: float, floor: float = 0.0) -> None:
        self.truth = truth.double()
        self.scale = float(self.truth.abs().max()) if truth.numel() else 0.0
        self.tolerance = relative * self.scale + floor

    def gap(self, candidate: torch.Tensor) -> float | None:
        """None if the shapes differ in more than dimensions of size 1."""
        if squeezed(candidate.shape) != squeezed(self.truth.shape):
            return None
        difference = candidate.double().reshape(self.truth.shape) - self.truth
        return float(difference.abs().max()) if difference.numel() else 0.0

    def accepts(self, candidate: torch.Tensor) -> bool:
        gap = self.gap(candidate)
        return gap is not None and gap <= self.tolerance


def rounding_slack(dtype: torch.dtype, terms: int) -> float:
    """The relative error that a sum of so many terms may gather."""
    precision = torch.finfo(dtype).eps
    return precision * (4 if precision > 1e-4 else 16 + 4 * math.sqrt(terms))


def coarser(left: torch.Tensor, right: torch.Tensor) -> torch.dtype:
    floats = [tensor.dtype for tensor in (left, right) if tensor.is_floating_point()]
    return max(floats, key=lambda dtype: torch.finfo(dtype).eps)


def agreement(candidate: torch.Tensor, truth: torch.Tensor, judge: Judge) -> Agreement:
    """The verdict alone; `repairs.with_repair` goes on from it."""
    gap, dtype = judge.gap(candidate), coarser(candidate, truth)
    is_close = gap is not None and gap <= judge.tolerance
    return Agreement(
        "exact" if gap == 0 else "close" if is_close else "differs",
        (tuple(candidate.shape), tuple(truth.shape)),
        gap,
        judge.scale,
        dtype_name(dtype),
        torch.finfo(dtype).eps,
    )
