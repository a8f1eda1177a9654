"""Calls that keep the samples apart by their definition, so that no replay need show it."""

from __future__ import annotations

from collections.abc import Mapping

from autograd_widgets.model import families
from autograd_widgets.model.ops import Op
from autograd_widgets.model.trace import Trace

_KEEP_THE_LAST = families.names("linear embedding")
_OF_PICTURES = ("conv", "max_pool", "avg_pool", "adaptive_", "group_norm", "dropout")


def keeps_samples_apart(
    trace: Trace, op: Op, sources: list[int], dimensions: Mapping[int, int]
) -> bool:
    """`sources` are its inputs that have the samples. False only means that we do not know."""
    results = [value for value in op.outputs if value in dimensions]
    if op.name in families.NUMBER_BY_NUMBER and results:  # mostly all of one shape, in a long pass
        looks = {(trace.values[v].shape, dimensions.get(v)) for v in (*sources, *results)}
        if len(looks) == 1:
            return True
    if not results or not all(value in dimensions for value in sources):
        return False
    shape, along = trace.shape(sources[0]), dimensions[sources[0]]
    if any(trace.shape(v)[dimensions[v]] != shape[along] for v in (*sources, *results)):
        return False
    if op.name in families.TRANSPOSES:
        return True
    from_the_end = {len(trace.shape(v)) - dimensions[v] for v in (*sources, *results)}
    if op.name in families.NUMBER_BY_NUMBER:
        return len(from_the_end) == 1
    if any(dimensions[value] != along for value in (*sources, *results)):
        return False
    if op.name == "multi_head_attention_forward":
        return along == 1 and len(shape) == 3 and set(sources) <= set(op.inputs[:3])
    if sources != [op.inputs[0]]:
        return False
    if op.name in _KEEP_THE_LAST:
        return op.name == "embedding" or along < len(shape) - 1
    if op.name == "layer_norm":
        return along < len(shape) - len(op.argument(1, "normalized_shape"))
    if op.name in ("chunk", "split"):
        return bool(op.argument(2, "dim", default=0) % len(shape) != along)
    if op.name in ("flatten", "view", "reshape"):
        return along == 0
    if op.name == "batch_norm":
        return along == 0 and op.kwargs.get("training") is False
    is_batched = len(shape) == 2 + next((n for n in (1, 2, 3) if f"{n}d" in op.name), 0)
    return along == 0 and is_batched and op.name.startswith(_OF_PICTURES)
