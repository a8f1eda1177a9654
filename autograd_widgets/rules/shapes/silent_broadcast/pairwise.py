"""Whether a broadcast to all pairs was meant, as in a distance matrix or an attention mask."""

from __future__ import annotations

from autograd_widgets.dataflow import links
from autograd_widgets.model import families
from autograd_widgets.model.ops import Op
from autograd_widgets.model.trace import Trace

_ONE_TO_ONE = families.COPIES | families.ARITHMETIC | families.ACTIVATIONS | families.CLAMPS
_ONE_TO_ONE |= families.names("neg abs square sqrt exp log rsqrt reciprocal")
_MAY_ADD_A_DIMENSION = (families.RESHAPES | families.TRANSPOSES | {"getitem"}) - {"squeeze"}
_KERNELS = families.names("exp softplus sigmoid log_sigmoid")
_NEAR = 3  # statements


def is_meant(trace: Trace, op: Op) -> bool:
    return _is_asked_for(trace, op) or _has_one_source(trace, op) or not _only_averaged(trace, op)


def same_shape_behind(trace: Trace, value: int) -> set[int]:
    """A value, and those that it was computed from number by number with no other tensor."""
    return trace.ancestors(value, through=lambda op: op.name in _ONE_TO_ONE and len(op.inputs) == 1)


def _is_asked_for(trace: Trace, op: Op) -> bool:
    """One side was given its extra dimension just ahead, so for this very purpose."""
    behind = (earlier for value in op.inputs for earlier in same_shape_behind(trace, value))
    return any(
        _adds_a_dimension(trace, maker) and _is_near(maker, op) for maker in trace.makers(behind)
    )


def _adds_a_dimension(trace: Trace, op: Op) -> bool:
    key = op.argument(1) if op.name == "getitem" else None
    if op.name not in _MAY_ADD_A_DIMENSION or None not in (key if type(key) is tuple else (key,)):
        return False
    return len(trace.shape(op.outputs[0])) >= max(len(trace.shape(op.inputs[0])), 2)


def _is_near(one: Op, other: Op) -> bool:
    here, there = one.site, other.site
    in_one_function = here.source is there.source and here.place.function == there.place.function
    return in_one_function and here.statements_from(there) <= _NEAR


def _has_one_source(trace: Trace, op: Op) -> bool:
    """As in `x - x.T`."""
    moves = families.REARRANGING | {"getitem"}

    def storages(value: int) -> set[int]:
        behind = trace.ancestors(value, through=lambda maker: maker.name in moves)
        return {trace.values[earlier].storage for earlier in behind}

    return not storages(op.inputs[0]).isdisjoint(storages(op.inputs[1]))


def _only_averaged(trace: Trace, op: Op) -> bool:
    """Whether the square is never used as a square: it only ends in a sum or a mean."""
    shape = trace.shape(op.outputs[0])

    def keeps_the_square(user: Op) -> bool:
        is_elementwise = user.name in _ONE_TO_ONE or user.name in families.BROADCASTING
        return is_elementwise and bool(user.outputs) and trace.shape(user.outputs[0]) == shape

    squares = trace.descendants(*op.outputs, through=keeps_the_square)
    users = trace.users_of(squares)
    partners = {value for user in users for value in user.inputs} - squares
    if any(trace.shape(value) == shape and not _is_broadcast(trace, value) for value in partners):
        return False
    is_table = op.name == "mul" and not trace.values[op.outputs[0]].requires_grad
    if (is_table and not trace.feeds_a_loss(op)) or any(user.name in _KERNELS for user in users):
        return False
    ends = [u for u in users if squares.isdisjoint(u.outputs) and u.name not in families.DISPLAYS]
    return bool(ends) and all(_takes_the_total(trace, end) for end in ends)


def _takes_the_total(trace: Trace, op: Op) -> bool:
    if links.is_reduction(op) and op.outputs:
        return trace.values[op.outputs[0]].size == 1
    return families.is_loss(op) or op.name == "backward"


def _is_broadcast(trace: Trace, value: int) -> bool:
    """Whether a value was itself computed, number by number, from smaller ones alone."""
    behind = trace.ancestors(value, through=lambda op: op.name in _ONE_TO_ONE)
    starts = (v for v in behind if not (op := trace.maker(v)) or op.name not in _ONE_TO_ONE)
    return all(trace.values[start].size < trace.values[value].size for start in starts)
