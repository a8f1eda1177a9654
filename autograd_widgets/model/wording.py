"""Counts in words, for the rules, the views and the command line alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from autograd_widgets.model.findings import SEVERITIES, Finding

NOTHING_RAN = "nothing to check: no tensor was used"


def counted(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def tally(findings: Iterable[Finding]) -> str:
    """As "1 error, 2 notes"; empty if there are none."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(counted(counts[each], each) for each in SEVERITIES if each in counts)


def in_steps(steps: int) -> str:
    return f" in {counted(steps, 'step')}" if steps else ""
