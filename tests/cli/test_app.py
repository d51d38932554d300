import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from hilad.cli import app

COMMANDS = get_command(app).commands
HILAD = [sys.executable, "-m", "hilad"]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_in_the_docs(name):
    docs = Path(__file__).parents[2] / "docs"
    assert f"`hilad {name}`" in (docs / "commands.md").read_text()
    manual = "".join(page.read_text() for page in docs.glob("*.md"))
    flags = [flag for p in COMMANDS[name].params for flag in p.opts if flag.startswith("--")]
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)] == []


def test_every_example_in_the_docs_parses(hilad):
    root = Path(__file__).parents[2]
    pages = "".join(page.read_text() for page in [root / "README.md", *root.glob("docs/*.md")])
    blocks = "".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL)).replace("\\\n", "")
    examples = re.findall(r"^hilad (\w[^|<>&\n]*)", blocks, re.MULTILINE)
    assert len(examples) > 20
    for name, *words in (shlex.split(line, comments=True) for line in examples):
        COMMANDS[name].make_context(name, words)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_an_example(hilad, name):
    assert re.search(rf"Example.*hilad {name}", hilad(f"{name} --help"), re.DOTALL)


def test_version_and_bare_call(hilad):
    assert re.fullmatch(r"hilad \d+\.\d+\S*\n", hilad("--version"))
    assert "review" in hilad("")


def test_help_imports_no_numerical_library():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *HILAD[1:], "--help"], capture_output=True, text=True
    )
    assert "typer" in run.stderr
    assert not re.search(r"\| +(numba|numpy|pyarrow)$", run.stderr, re.MULTILINE)


def test_bad_input_gets_one_line_and_changes_nothing(hilad, started):
    Path("broken.hilad").write_bytes(started.read_bytes()[:20_000])
    Path("other.csv").write_text("amount\n1\n")
    before = started.read_bytes(), set(Path().iterdir())
    for line, cause in {
        "lable": "Did you mean 'label'",
        "--nope": "--nope",
        "next": "SESSION",
        "next claims.hilad -n 0": "--count",
        "next missing.hilad": "no session file",
        "next claims.csv": "claims.hilad",
        "status broken.hilad": "damaged",
        "start missing.csv": "no such file",
        "start claims.csv --session nowhere/s.hilad": "cannot create",
        "start claims.csv --session s.hilad --ignore amont": "did you mean 'amount'",
        "start claims.csv --session s.hilad --type amount": "COLUMN=KIND",
        "start claims.csv --session s.hilad --method best": "choose one of",
        "start claims.csv --session s.hilad --labels other.csv": "--label-column",
        f"start {'x' * 300}.csv": "too long",
        "label claims.hilad 5": "verdict is missing",
        "label claims.hilad 5 fraud": "anomaly or nominal",
        "label claims.hilad 5 300 anomaly": "no row 300",
        "label claims.hilad 5 anomaly 5 nominal": "both",
        "explain claims.hilad 300": "no row 300",
        "undo claims.hilad": "nothing to undo",
        "add claims.hilad other.csv": "lack",
        "export claims.hilad out.doc": ".parquet",
        "export claims.hilad nowhere/out.csv": "cannot write",
        "export claims.hilad out.csv --rows some": "choose one of",
        "export claims.hilad a.csv --out b.csv": "name one file",
        "export claims.hilad --json": "name a file",
        "next other.csv": "hilad start other.csv",
        "start claims.csv --session s.hilad --method mine:Mine": "hilad review",
        "watch claims.csv": "no folder",
    }.items():
        assert cause in hilad.error(line), line
    assert (started.read_bytes(), set(Path().iterdir())) == before


def test_a_closed_pipe_ends_quietly(started):
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*HILAD, "status", started], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert run.stderr == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk_gets_one_line():
    with Path("/dev/full").open("w") as full:
        run = subprocess.run([*HILAD, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, run.stderr) == (1, "hilad: No space left on device\n")


def test_an_interrupt_ends_a_watch_quietly():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def interruptible():  # a test run in the background starts with the signal ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([*HILAD, "watch"], text=True, preexec_fn=interruptible, **pipes) as watch:
        print("a,b\n1,2,3", file=watch.stdin, flush=True)
        assert "malformed" in watch.stdout.readline()
        watch.send_signal(signal.SIGINT)
        assert watch.wait(30) == 130
        assert '"event": "end"' in watch.stdout.read()
        assert watch.stderr.read() == ""
