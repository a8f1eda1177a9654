"""What the variables hold when the run ends: unused graphs, and lists that hoard tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from autograd_widgets import torch_internals as internals
from autograd_widgets.model.measures import Hoard
from autograd_widgets.model.trace import Trace
from autograd_widgets.probes.graph import walk, wires
from autograd_widgets.probes.numbers import is_plain
from autograd_widgets.record.calls import tensors_in
from autograd_widgets.record.names import Found
from autograd_widgets.record.passes import Passes
from autograd_widgets.record.requests import Request
from autograd_widgets.record.state import State

MOST_UNUSED = 3
LOOKED_AT = 32  # items of one list


def preflight_unused(state: State, passes: Passes, trace: Trace, found: Sequence[Found]) -> None:
    """Check the graphs that the run built and never called backward on, the latest first."""
    ends = {}
    for tensor in (entry.item for entry in found if isinstance(entry.item, torch.Tensor)):
        value = state.log.known(tensor)
        if value is None or value.op is None or not internals.has_settled_node(tensor):
            continue
        if value.id not in trace.behind_losses and value.id not in trace.gradients:
            ends[value.id] = tensor
    covered: set[int] = set()
    chosen = 0
    for end in sorted(ends, key=lambda end: (ends[end].numel() != 1, -end)):
        if end in covered or chosen == MOST_UNUSED:
            continue
        covered |= trace.ancestors(end)
        chosen += 1
        root = ends[end]
        # Any seed would do, and none is needed: the pre-flight makes its own zeros.
        request = Request([root], [], None, fills_grad=True, keeps_graph=False, batched=False)
        graph = walk([root])
        described = passes.describe(request, graph, found)
        traced = wires([root], graph) if chosen == 1 and not described.fault else ()
        passes.passes.append(replace(described, wires=traced))


def hoards(state: State, found: Sequence[Found]) -> Iterator[Hoard]:
    parameters = {
        entry.item.data_ptr(): value.id
        for entry in found
        if is_plain(entry.item) and (value := state.log.known(entry.item)) and value.is_parameter
    }
    for name, item, *_ in found:
        if type(item) not in (list, dict) or len(item) < 2:
            continue
        items = list(item.values() if type(item) is dict else item)[:LOOKED_AT]
        attached = [t for t in tensors_in(items) if not internals.is_leaf(t)]
        if len(attached) >= 2:
            known = filter(None, map(state.log.known, attached))
            yield Hoard(name, len(item), "graphs", tuple(value.id for value in known))
        repeats = Counter(address for element in items for address in set(_addresses(element)))
        for address, count in repeats.items():
            if count == len(items) and address in parameters:
                yield Hoard(name, len(item), "aliases", (parameters[address],))
                break


def _addresses(item: object) -> Iterator[int]:
    if isinstance(item, torch.Tensor) and is_plain(item) and item.numel():
        yield item.data_ptr()
    elif type(item) is np.ndarray:
        yield item.ctypes.data
    elif isinstance(item, (list, tuple, dict)):
        for element in list(item.values() if isinstance(item, dict) else item)[:LOOKED_AT]:
            if not isinstance(element, (list, tuple, dict)):
                yield from _addresses(element)
