"""A widget goes into a notebook as two outputs: a still copy, and itself.

With both in one output, a notebook that is reopened with no kernel would show neither.
"""

from __future__ import annotations

from typing import Any

from IPython.display import display


def show_still(plain: str, html: str) -> None:
    display({"text/plain": plain, "text/html": html}, raw=True)


def show_widget(widget: Any) -> None:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    display({"text/plain": "", "application/vnd.jupyter.widget-view+json": view}, raw=True)


def replaceable(html: str, name: str, when_live: str) -> str:
    """Give `html` the class `name`, by which the widget in the next output will hide it.

    Until that output holds the class `when_live` it is hidden, as it only says "model not found".
    """
    after = f".jp-OutputArea-child:has(.{name})+.jp-OutputArea-child:not(:has(.{when_live}))"
    return f'<div class="{name}">{html}<style>{after}{{display:none}}</style></div>'
