"""Whether an objective is one that nobody means to raise: a distance, or unbounded."""

from __future__ import annotations

import itertools
import re

from autograd_widgets.model import families, naming
from autograd_widgets.model.ops import Op
from autograd_widgets.model.passes import Pass
from autograd_widgets.model.trace import Trace

_KEEPS_SIGN = families.REARRANGING | families.names("sum mean sqrt stack getitem cat log1p max")
_DEEPEST = 24  # ops behind the objective


def is_a_loss(trace: Trace, call: Pass, parameter: int, all_climb: bool) -> bool:
    moving = trace.descendants(*(value.id for value in trace.on_storage(parameter)))
    sign = _polarity(trace, call.roots[0], moving, 0)
    if sign or not all_climb:  # in a saddle-point problem some climb while others descend
        return sign > 0
    is_called_one = re.search(
        "loss|cost|err|mse|nll", naming.variable(trace, call.roots[0]).lower()
    )
    values = history(trace, call)
    return bool(is_called_one and rises(values)) or _runs_away(values)


def history(trace: Trace, first: Pass) -> list[float]:
    """The objective in each recorded pass of one line."""
    stack = trace.caller(first).stack
    losses = (call.loss for op, call in trace.backward_calls if op.stack == stack)
    return [loss for loss in losses if loss is not None]


def rises(values: list[float]) -> bool:
    return len(values) > 1 and values[-1] > values[0]


def _runs_away(values: list[float]) -> bool:
    """Near a top the gains shrink; here they only ever grow."""
    gains = [later - earlier for earlier, later in itertools.pairwise(values)]
    keeps_growing = all(0 < earlier < later for earlier, later in itertools.pairwise(gains))
    return len(gains) >= 4 and keeps_growing and gains[-1] > 20 * gains[0]


def _polarity(trace: Trace, value: int, moving: set[int], depth: int) -> int:
    """1 for a distance, -1 for the negative of one, else 0; judged by the `moving` terms alone."""
    op = trace.maker(value)
    if op is None or depth > _DEEPEST or not trace.parents(value):
        return 0
    if families.is_loss(op) or op.name == "dist":
        return 1
    if _takes_a_size(op):
        inner = trace.maker(op.inputs[0])
        is_difference = inner is not None and inner.name in families.SUMS
        return int(is_difference or trace.values[op.inputs[0]].is_parameter)
    attached = [each for each in op.inputs if each in moving][:8]
    signs = [_polarity(trace, each, moving, depth + 1) for each in attached] or [0]
    numbers = [argument for argument in op.args if isinstance(argument, (int, float))]
    if op.name == "add":
        return 1 if 1 in signs and -1 not in signs else -1 if set(signs) == {-1} else 0
    if op.name in ("mul", "div") and numbers:
        return signs[0] if numbers[0] > 0 else -signs[0]
    if op.name in ("neg", "rsub"):
        return -signs[0]
    return signs[0] if op.name in _KEEPS_SIGN else 0


def _takes_a_size(op: Op) -> bool:
    with_itself = op.name in ("mul", "dot", "matmul") and len(set(op.inputs)) < len(op.inputs)
    is_square = with_itself or (op.name == "pow" and op.argument(1) == 2)
    return is_square or op.name in ("square", "abs", "norm", "linalg_norm")
