"""Reads of `.grad` that gave None, and whether the program tripped over them."""

from __future__ import annotations

import re

from autograd_widgets.model.ops import Op
from autograd_widgets.model.trace import Trace
from autograd_widgets.source import origins


def is_empty_read(op: Op) -> bool:
    return op.name == "grad" and op.is_direct and not op.outputs


def empty_reads(trace: Trace) -> list[Op]:
    return [op for op in trace.ops if is_empty_read(op) and not op.site.is_tested]


def retained(trace: Trace) -> frozenset[int]:
    """The tensors that were told to `retain_grad`."""
    return trace.tensors(op.inputs[0] for op in trace.ops if op.name == "retain_grad")


def fatal_read(trace: Trace) -> Op | None:
    """The read whose None made the run fail."""
    failure = trace.failure
    if failure is None or not re.search(r"NoneType|\bNone\b", failure.message):
        return None
    near = {site.statement for site in failure.stack} | origins.feeding(failure.stack)
    reads = [op for op in empty_reads(trace) if any(site.statement in near for site in op.stack)]
    same_line = [op for op in reads if op.site.same_statement(failure.stack[0])]
    return next(reversed(same_line or reads), None)
