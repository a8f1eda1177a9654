"""Follow a dimension through many ops, back to where its size was born."""

from __future__ import annotations

from math import prod

from autograd_widgets.dataflow import links
from autograd_widgets.model import families
from autograd_widgets.model.memo import once_per_trace
from autograd_widgets.model.ops import Axis, Op
from autograd_widgets.model.trace import Trace

# A cast may take another tensor for its type alone.
_OF_ALL_INPUTS = families.NUMBER_BY_NUMBER - families.COPIES


def sources(trace: Trace, axis: Axis) -> list[Axis]:
    """The input axes, of the same size, that an axis continues."""
    value, dimension = axis
    found, values = trace.values[value], trace.values
    if found.op is None or found.is_parameter or not (op := trace.ops[found.op]).inputs:
        return []
    if op.name in _OF_ALL_INPUTS and all(values[v].shape == found.shape for v in op.inputs):
        return [(source, dimension) for source in op.inputs]  # as most ops of a long pass
    size = found.shape[dimension]
    return [
        (source, position)
        for out, (source, position) in links.of(trace, op, value)
        if out == dimension and trace.shape(source)[position : position + 1] == (size,)
    ]


def lineage(trace: Trace, axis: Axis) -> list[Axis]:
    """An axis and all that it continues, nearest first."""
    found, seen = [axis], {axis}
    for current in found:
        fresh = [source for source in sources(trace, current) if source not in seen]
        seen.update(fresh)
        found += fresh
    return found


def all_of(trace: Trace, value: int) -> list[Axis]:
    return [(value, dimension) for dimension in range(len(trace.shape(value)))]


def behind(trace: Trace, value: int) -> set[Axis]:
    """The lineages of all of a value's axes."""
    return {earlier for axis in all_of(trace, value) for earlier in lineage(trace, axis)}


def origin(trace: Trace, axis: Axis) -> Axis:
    """Where a size was born, along the first operands."""
    known, way = _origins(trace), [axis]
    while axis not in known and (earlier := sources(trace, axis)):
        way.append(axis := earlier[0])
    known.update(dict.fromkeys(way, known.get(axis, axis)))
    return known[axis]


@once_per_trace
def _origins(trace: Trace) -> dict[Axis, Axis]:
    """Those found so far, or each line of a long pass would go all the way back."""
    return {}


def survives(trace: Trace, op: Op, axis: Axis) -> bool:
    """Whether an output of an op continues this axis of its input."""
    made = (value for value in op.outputs if trace.values[value].op == op.id)
    return any(axis in sources(trace, later) for value in made for later in all_of(trace, value))


def factors(trace: Trace, value: int) -> tuple[int, int] | None:
    """For a dimension 0 that was made of two: the size that changes slowly, and the other."""
    born, dimension = origin(trace, (value, 0))
    op = trace.maker(born)
    if op is None or dimension or not trace.parents(born):
        return None
    before, rows = trace.shape(op.inputs[0]), trace.shape(born)[0]
    if len(before) < len(trace.shape(born)) or not before[0] or rows % before[0]:
        return None
    if op.name in ("repeat", "tile"):
        return rows // before[0], before[0]
    is_merged = op.name in families.RESHAPES and rows == prod(before[:2])
    is_stretched = op.name == "repeat_interleave" and type(op.argument(1, "repeats")) is int
    return (before[0], rows // before[0]) if is_merged or is_stretched else None
