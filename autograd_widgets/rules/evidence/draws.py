"""A draw that a later network is trained on, while its source gets no gradient through it."""

from __future__ import annotations

from collections.abc import Iterator

from autograd_widgets.model import families
from autograd_widgets.model.ops import Op
from autograd_widgets.model.passes import Pass
from autograd_widgets.model.trace import Trace
from autograd_widgets.rules.evidence import cut_words, cuts
from autograd_widgets.rules.evidence.cuts import Cut


def unreparameterised(trace: Trace, call: Pass, found: list[Cut]) -> Iterator[Cut]:
    """As in a VAE with `sample()`: only the KL term then trains the encoder."""
    reached = trace.leaves_of(call)
    for cut in {cut.op.site: cut for cut in reversed(found) if cut.op.name == "normal"}.values():
        source = cuts.parameters_behind(trace, cut)
        if cut.is_target or cut_words.is_turned_off(cut.op) or not source & reached:
            continue
        takers = _weights_after(trace, cut.op)
        is_fed_back = bool(takers & source)  # as a forecaster takes its own samples
        if takers & reached and not is_fed_back and not _is_scored(trace, cut.op):
            yield cut


def _weights_after(trace: Trace, draw: Op) -> frozenset[int]:
    users = trace.users_of(trace.descendants(*draw.outputs) & trace.behind_losses)
    return trace.tensors(v for op in users for v in op.inputs if trace.values[v].is_parameter)


def _is_scored(trace: Trace, draw: Op) -> bool:
    """Whether it meets its own mean again, as in `log_prob`: that trains by the score function."""
    moves = families.REARRANGING | {"broadcast_tensors", "getitem", "stack", "cat"}
    forms = trace.descendants(*draw.outputs, through=lambda op: op.name in moves)
    means = {trace.values[value].storage for value in draw.inputs}
    for user in trace.users_of(forms):
        if "log_prob" in user.site.text or any(
            trace.values[v].storage in means for v in user.inputs
        ):
            return True
    return False
