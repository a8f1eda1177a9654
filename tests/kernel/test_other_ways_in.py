"""Cells that reach IPython by another way than a notebook's Run."""

import subprocess
import sys

import nbformat
import pytest
from programs import shell

BUG = """%%gradcheck -o report --strict
w = torch.ones(3, 1, requires_grad=True)
(w - torch.rand(3)).square().mean().backward()
"""


def test_ipython_running_a_notebook_file_reports_and_fails(tmp_path):
    cells = map(nbformat.v4.new_code_cell, ("%load_ext autograd_widgets\nimport torch", BUG))
    nbformat.write(nbformat.v4.new_notebook(cells=list(cells)), tmp_path / "bug.ipynb")
    command = [sys.executable, "-m", "IPython", "--HistoryManager.enabled=False", "bug.ipynb"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "silent-broadcast" in done.stdout
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("cell", "silent"),
    [
        (BUG, True),
        ("\n  \n" + BUG, False),
        ("In [1]: " + BUG.strip().replace("\n", "\n   ...: "), False),
        ("".join(f">>> {line}" for line in BUG.splitlines(True)), False),
    ],
    ids=["silent", "blank lines", "IPython's prompts", "Python's prompts"],
)
def test_the_magic_is_never_dropped(cell, silent):
    with shell() as ipython:
        result = ipython.run_cell(cell, silent=silent, store_history=True)
        (finding,) = ipython.user_ns["report"].findings
    assert "w - torch.rand(3)" in finding.source
    assert "--strict" in str(result.error_in_exec)


def test_a_terminal_waits_for_the_rest_of_the_cell():
    with shell() as ipython:
        assert ipython.check_complete("%%gradcheck\nx = 1")[0] == "incomplete"


def test_a_lab_moved_from_another_thread_waits_for_the_cell(kernel):
    kernel.run("""
        import threading
        from autograd_widgets import ShapeLab
        lab = ShapeLab()
        before = lab.code
        control = next(c for c in lab.controls.values() if c.description == "Shape of b")
        mover = threading.Thread(target=setattr, args=(control, "value", "7"))
        mover.start()
        mover.join()
        waited = lab.code == before
    """)
    assert kernel.read("[waited, lab.code != before]") == [True, True]
