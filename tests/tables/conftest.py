import json

import pytest

from fmeasure.cli.main import run


@pytest.fixture
def write(tmp_path, monkeypatch):
    """`write(name, content)` makes a file in the working folder, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def make(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return make


@pytest.fixture
def report(capsys):
    """Runs `fmeasure report`, and gives the value of each measure and the number of rows."""

    def values(*arguments):
        status = run(["report", *map(str, arguments), "--format", "json"])
        output = capsys.readouterr()
        assert status == 0, output.err
        found = json.loads(output.out)
        return {name: estimate["value"] for name, estimate in found["measures"].items()} | {
            "n": found["rows"]
        }

    return values


@pytest.fixture
def refusal(capsys):
    """Runs a command that must refuse its input, and gives the message."""

    def message(*arguments):
        status = run(list(map(str, arguments)))
        output = capsys.readouterr()
        assert (status, output.out) == (2, "")
        return output.err

    return message
