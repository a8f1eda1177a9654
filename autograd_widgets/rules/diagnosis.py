"""What a rule returns, and the edits that it may propose."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any

from autograd_widgets.model import syntax
from autograd_widgets.model.findings import Mark, Severity
from autograd_widgets.model.source import Site, Source


@dataclass(frozen=True)
class Edit:
    """New text for a stretch of a source. Positions are (line, column), as in the editor."""

    source: Source
    start: tuple[int, int]
    end: tuple[int, int]
    text: str


@dataclass(frozen=True)
class Diagnosis:
    severity: Severity
    site: Site
    message: str
    help: str
    notes: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()
    story: tuple[tuple[str, Site | None], ...] = ()  # other lines, in the order of events
    edits: tuple[Edit | None, ...] = ()  # a fix is offered only if none of them is None
    about: frozenset[int] = frozenset()  # tensors; a cause and its consequence share one
    ops: tuple[int, ...] = ()  # to mark in the graph
    lost: frozenset[int] = frozenset()  # parameter tensors to mark as lost
    explains_failure: bool = False  # of the exception that ended the run
    disagree: tuple[tuple[int, int], ...] = ()  # (value, dimension), to mark in the shapes


def replace(site: Site, text: str, node: Any = None) -> Edit | None:
    """Put `text` in the place of a site's expression, or of another node of its source."""
    node, source = node or site.node, site.source
    if node is None:
        return None
    start = source.column(node.lineno, node.col_offset)
    end = source.column(node.end_lineno, node.end_col_offset)
    if start is None or end is None:
        return None
    lines = source.line_number(node.lineno), source.line_number(node.end_lineno)
    return Edit(source, (lines[0], start), (lines[1], end), text)


def append(site: Site, suffix: str, node: Any = None) -> Edit | None:
    """Follow an expression with a method call."""
    node = node or site.node
    if not isinstance(node, ast.expr):
        return None
    return replace(site, syntax.bracketed(site.source.text(node)) + suffix, node)


def add_brackets(method: Site) -> tuple[str, Edit | None]:
    """The help and the edit for a method that is named and not called."""
    return f"add the brackets: `{method.text}()`", replace(method, f"{method.text}()")


def rewrite(site: Site, *lines: str) -> Edit | None:
    """Put these lines in the place of a site's statement, at its indentation."""
    indent = _indentation(site)
    return None if indent is None else replace(site, f"\n{indent}".join(lines), site.statement)


def insert_before(site: Site, *lines: str) -> Edit | None:
    indent = _indentation(site)
    if indent is None or site.statement is None:
        return None
    position = site.source.line_number(site.statement.lineno), 0
    return Edit(site.source, position, position, "".join(f"{indent}{line}\n" for line in lines))


def insert_after(site: Site, *lines: str) -> Edit | None:
    indent, last = _indentation(site), site.statement and site.statement.end_lineno
    if indent is None or not last:
        return None
    position = site.source.line_number(last), len(site.source.line(last))
    return Edit(site.source, position, position, "".join(f"\n{indent}{line}" for line in lines))


def delete(site: Site) -> Edit | None:
    statement = site.statement
    if statement is None or _indentation(site) is None:
        return None
    if len(syntax.siblings(statement)) == 1:
        return rewrite(site, "pass")
    first, last = (
        site.source.line_number(n) for n in (statement.lineno, statement.end_lineno or 0)
    )
    return Edit(site.source, (first, 0), (last + 1, 0), "")


def _indentation(site: Site) -> str | None:
    """None unless the statement has its lines to itself."""
    statement = site.statement
    if statement is None:
        return None
    column = site.source.column(statement.lineno, statement.col_offset)
    shares_line = any(
        other is not statement and other.lineno == statement.end_lineno
        for other in syntax.siblings(statement)
    )
    before = site.source.line(statement.lineno)[: column or 0]
    return None if column is None or before.strip() or shares_line else before
