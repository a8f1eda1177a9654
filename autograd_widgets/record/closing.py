"""From the recorder's lists to a `Trace`, with the probes that run once the cell has ended."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch

from autograd_widgets import torch_internals as internals
from autograd_widgets.model import naming
from autograd_widgets.model.measures import Failure
from autograd_widgets.model.quiet import no_warnings
from autograd_widgets.model.results import Series
from autograd_widgets.model.source import Source
from autograd_widgets.model.trace import Trace
from autograd_widgets.probes import batch, drift, functions, numeric
from autograd_widgets.probes.comparisons import Comparer
from autograd_widgets.probes.tape import borrowed_randomness
from autograd_widgets.record import asked, failure, leftovers
from autograd_widgets.record.names import Found, scan
from autograd_widgets.record.recorder import Recorder

_COMPILES = re.compile(r"torch\.compile\b|jit\.(script|trace|load)")


def trace_so_far(
    recorder: Recorder, history: Sequence[Source], ended: Failure | None = None
) -> Trace:
    state = recorder.state
    seen = {source.label: source for source in state.locator.sources.values()}
    cells = [seen.pop(source.label, source) for source in history]
    optimizers = {
        serial: replace(
            known,
            name=state.names.optimizers.get(serial, ""),
            steps=recorder.optimizers.counts[serial],
        )
        for serial, known in recorder.optimizers.described.items()
    }
    backward_calls = max(state.schedule.visits.values(), default=0)
    return Trace(
        ops=state.log.ops,
        values=state.log.values,
        passes=tuple(recorder.passes.passes),
        sources=(*cells, *seen.values()),
        names=state.names.tensors,
        modules=state.names.modules,
        owners=state.names.owners,
        optimizers=optimizers,
        optimizer_steps=recorder.optimizers.steps,
        moves=state.updates.moves,
        changed=frozenset(state.updates.changed),
        gradients=state.updates.gradients,
        functions=recorder.functions.calls,
        non_finite=recorder.passes.non_finite,
        cut_windows=frozenset(state.cut_windows),
        steps=recorder.optimizers.rounds() or backward_calls,
        losses=(),
        unchecked=tuple(state.unchecked),
        failure=ended,
    )


@contextmanager
def _probe(recorder: Recorder, stage: str) -> Iterator[None]:
    """Whatever modes the cell left on, a probe runs in plain torch and leaves no mark."""
    with (
        recorder.state.guard(stage),
        no_warnings(),
        borrowed_randomness(torch.device("cpu")),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autograd.set_detect_anomaly(False),
    ):
        yield


def final_trace(
    recorder: Recorder, history: Sequence[Source], error: BaseException | None, displayed: object
) -> Trace:
    state, tape = recorder.state, recorder.state.tape
    ended, found = None, []
    measured: dict[str, Any] = {}
    with _probe(recorder, "the last look at the variables"):
        found = scan([*state.scopes(None), {"the cell's value": displayed}])
        measured["alive"] = _look_at_variables(recorder, found)
    with _probe(recorder, "the reading of the exception"):
        if isinstance(error, Exception):
            ended = failure.describe(state, error, recorder.operations.last_failed)
    with _probe(recorder, "the pre-flight of backward"):
        if error is None:
            leftovers.preflight_unused(state, recorder.passes, trace_so_far(recorder, ()), found)
        measured["hoards"] = tuple(leftovers.hoards(state, found))

    trace = trace_so_far(recorder, history, ended)
    if isinstance(error, KeyboardInterrupt):
        measured["interrupted"] = True
        state.skip("The cell was interrupted, so gradients were not compared or checked.")
    else:
        with _probe(recorder, "the check of gradients by hand"):
            scope = {name: item for s in reversed(state.scopes(None)) for name, item in s.items()}
            comparer = Comparer(trace, tape, state.skip)
            rows = measured["comparisons"] = list(
                asked.comparisons(state, comparer.examiner, scope)
            )
            rows += comparer.unaided(scope, rows)
        with _probe(recorder, "the check of custom Functions"):
            classes = recorder.functions.classes
            measured["function_checks"] = functions.check(trace, tape, classes, state.skip)
        with _probe(recorder, "the comparison of two copies of a model"):
            measured["drift"] = drift.measure(trace, tape, state.updates.starts)
        with _probe(recorder, "finite differences"):
            if state.options.numeric:
                measured["numeric_checks"] = numeric.check(trace, tape, state.skip)
        with _probe(recorder, "the check of the batch"):
            if state.options.batch:
                measured["batch"], measured["mixing"] = batch.measure(trace, tape, state.skip)
    losses = tuple(_losses(recorder, trace))
    return replace(
        trace, losses=losses, unchecked=(*_gaps(recorder, trace), *state.unchecked), **measured
    )


def _look_at_variables(recorder: Recorder, found: Sequence[Found]) -> frozenset[int]:
    """Name what is left, compare the parameters' numbers, and say which tensors are still held."""
    state = recorder.state
    for tensor in (entry.item for entry in found if isinstance(entry.item, torch.Tensor)):
        value = state.log.known(tensor)
        is_parameter = internals.is_leaf(tensor) and tensor.requires_grad
        if is_parameter and (value or state.log.last_on_storage(tensor)):
            state.updates.sight(value or state.log.value_of(tensor), tensor)
    state.names.learn(found)
    for entry in found:
        if isinstance(entry.item, torch.optim.Optimizer):
            recorder.optimizers.describe(entry.item)
    held = (state.log.known(e.item) for e in found if isinstance(e.item, torch.Tensor))
    return frozenset(value.tensor for value in held if value)


def _losses(recorder: Recorder, trace: Trace) -> Iterator[Series]:
    for curve in recorder.curves.values():
        if curve.first_pass is not None and curve.steps:
            call = trace.passes[curve.first_pass]
            name = (
                naming.variable(trace, call.roots[0]) or f"loss at {trace.caller(call).site.place}"
            )
            yield Series(name, tuple(curve.steps), tuple(curve.values))


def _gaps(recorder: Recorder, trace: Trace) -> Iterator[str]:
    if any(_COMPILES.search(source.code) for source in trace.sources):
        yield "Whatever ran under `torch.compile` or as TorchScript was not seen into."
    for name, was_seen in recorder.passes.custom_nodes.items():
        if not was_seen:
            yield f"`{name}` was not checked: its `apply` was not seen."
    total = sum(recorder.state.schedule.visits.values())
    whole = sum(call.op is not None and call.forward_recorded for call in recorder.passes.passes)
    if whole < total:
        yield (
            f"{whole:,} of {total:,} backward passes were recorded in full. "
            "The others were watched only for exceptions and for a loss that is not finite; "
            "`--steps N` records more."
        )
