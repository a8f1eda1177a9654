"""Usage, `lessons` and `explain`."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from cli.terminal import command, write

from autograd_widgets.cli import main
from autograd_widgets.rules import all_rules

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.mark.parametrize("words", [["--help"], ["explain", "graph-cut"], ["gone.py"]])
def test_what_runs_no_program_imports_no_torch(words):
    python = [sys.executable, "-X", "importtime", "-m", "autograd_widgets", *words]
    log = subprocess.run(python, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "autograd_widgets.cli" in imported
    assert "torch" not in imported


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "required: FILE"),
        (["."], "is a folder"),
        (["a.py", "--epochs", "3"], "go after `--`"),
        (["a.py", "--format", "xml"], "invalid choice"),
        (["a.py", "--steps", "0"], "1 or more"),
        (["a.py", "--ignore", "graph-kut"], "did you mean `graph-cut`"),
        (["a.py", "--compare", "w"], "TENSOR=EXPRESSION"),
        (["a.py", "--output", "./a.py"], "would overwrite the program"),
        (["a.py", "--output", "gone/report.json"], "there is no folder gone"),
        (["a.py", "--output", "."], "it is a folder"),
        (["explain", "graph-kut"], "did you mean `graph-cut`"),
        (["lessons"], "required: FOLDER"),
        (["lessons", "a.py"], "cannot write"),
    ],
)
def test_a_mistake_gets_one_line_and_nothing_runs(words, cause):
    write("a.py", "print('ran')")
    done = command(*words)
    (line,) = done.err.splitlines()
    assert (done.status, done.out) == (2, "")
    assert cause in line


def test_lessons_are_copied_and_nothing_is_overwritten(capsys):
    write("my course/tour.ipynb", "my notes")
    assert main(["lessons", "my course"]) == 0
    assert Path("my course/tour.ipynb").read_text() == "my notes"
    assert "tour.ipynb (already there)" in capsys.readouterr().out
    others = [path for path in NOTEBOOKS.glob("*.ipynb") if path.name != "tour.ipynb"]
    assert others
    for lesson in others:
        assert Path("my course", lesson.name).read_bytes() == lesson.read_bytes()


def test_explain_gives_a_kinds_manual(capsys):
    assert main(["explain", "stale-gradient"]) == 0
    assert all_rules()["stale-gradient"].manual.strip() in capsys.readouterr().out


def test_explain_alone_lists_the_kinds(capsys):
    assert main(["explain"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(all_rules())


def test_version():
    assert command("--version").out == f"autograd-widgets {metadata.version('autograd-widgets')}\n"
