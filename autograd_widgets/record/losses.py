"""The loss at every step, in bounded memory."""

from __future__ import annotations

from math import isfinite
from typing import Any

import torch

from autograd_widgets import torch_internals as internals
from autograd_widgets.record.scaling import Scaling
from autograd_widgets.record.transfers import Later

MOST_POINTS = 400
READ_EVERY_STEP_UNTIL = 1000
LATER_STRIDE = 32
READ_TOGETHER = 16  # from an accelerator, since each read waits for it


def _next_read(step: int) -> int:
    return step + (1 if step < READ_EVERY_STEP_UNTIL else max(LATER_STRIDE, step // 100))


class LossReader:
    def __init__(self, scaling: Scaling) -> None:
        self._unscaled = scaling.unscaled
        self.first_pass: int | None = None
        self.steps: list[int] = []
        self.values: list[float] = []
        self._stride = self.next_read = self._next_point = 1
        self._was_finite = True
        self._latest: tuple[int, float] | None = None
        self._unread: list[tuple[int, Later]] = []

    def is_finite(self, step: int, loss: Any) -> bool:
        """Note a finite loss on the host, as most are. Any other is left to `turns_bad`."""
        if type(loss) is not torch.Tensor or self._unread or internals.would_notice_a_read():
            return False
        try:
            with internals.unobserved():
                value = self._unscaled(loss).item() if loss.is_cpu else None
        except RuntimeError:  # it has several numbers
            return False
        if type(value) is not float or not isfinite(value):
            return False
        self.next_read = _next_read(step)
        self._note(step, value)
        return True

    def turns_bad(self, step: int, loss: Any) -> bool:
        """Note a step's loss, and say whether the first that is not finite has just been read."""
        if step < self.next_read or type(loss) is not torch.Tensor:
            return False
        self.next_read = _next_read(step)
        with internals.unobserved():
            if loss.numel() != 1 or loss.is_meta:
                return False
            loss = self._unscaled(loss)
            if loss.is_cpu and not self._unread:
                return self._note(step, loss.item())
            self._unread.append((step, Later(loss.detach().clone())))
            is_due = len(self._unread) >= READ_TOGETHER or step >= READ_EVERY_STEP_UNTIL
            return is_due and self.read()

    def read(self) -> bool:
        """Catch up with the losses that wait, and say whether the first bad one is among them."""
        unread, self._unread = self._unread, []
        return sum(self._note(step, loss.get().item()) for step, loss in unread) > 0

    def _note(self, step: int, value: object) -> bool:
        if type(value) is not float:
            return False
        self._latest = step, value
        turned = self._was_finite and not isfinite(value)
        if turned or step >= self._next_point:
            self._was_finite &= not turned
            self._next_point = step + self._stride
            self.steps.append(step)
            self.values.append(value)
            if len(self.steps) > MOST_POINTS:
                self.steps, self.values = self.steps[::2], self.values[::2]
                self._stride *= 2
        return turned

    def points(self) -> tuple[tuple[int, ...], tuple[float, ...]]:
        """The steps and their losses, with the last one that was read."""
        steps, values = self.steps, self.values
        if self._latest and self._latest[0] > steps[-1]:
            steps, values = [*steps, self._latest[0]], [*values, self._latest[1]]
        return tuple(steps), tuple(values)
