import json
import subprocess
import sys
from pathlib import Path

import pytest

from fmeasure.cli.main import run

EXAMPLES = Path(__file__).parents[2] / "examples"
FILES = {
    "truth.csv": "id,label\n1,a\n2,a\n3,b\n4,b\n",
    "old.csv": "id,prediction\n4,b\n3,a\n2,a\n1,a\n",
    "new.csv": "id,prediction\n1,a\n2,b\n3,b\n4,b\n",
    "easy.csv": "id,prediction\n1,a\n3,b\n4,b\n",
    "both_old.csv": "id,label,prediction\n1,a,a\n2,a,a\n3,b,a\n4,b,b\n",
    "both_new.csv": "id,label,prediction\n1,a,a\n2,a,b\n3,b,b\n4,b,b\n",
    "both_easy.csv": "id,label,prediction\n1,a,a\n3,b,b\n4,b,b\n",
    "both_relabelled.csv": "id,label,prediction\n1,a,a\n2,b,b\n3,b,b\n4,b,b\n",
    "columns.csv": "label,old,new\na,a,a\na,a,b\nb,b,b\nb,b,b\n",
    "release.toml": 'require = ["accuracy >= 0.75"]',
}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder of small files, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    return lambda line, *more: (run([*line.split(), *map(str, more)]), *capsys.readouterr())


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("check both_new.csv --require accuracy>=0.75", 0, "Passed"),
        ("check truth.csv new.csv --requirements release.toml", 0, "Passed"),
        ("check both_new.csv --requirements release.toml --require recall[*]>=0.75", 1, "recall[a]"),
        ("check both_new.csv --label a --label b --label c --require f1[c]>=0", 1, "undefined"),
        ("check both_new.csv --baseline both_old.csv --require accuracy.change>=0", 0, "Passed"),
        ("check truth.csv new.csv --baseline old.csv --require recall[a].change>=0", 1, "-0.500"),
        ("check columns.csv --pred new --baseline old --require accuracy.change>=0", 1, "-0.250"),
        ("check both_new.csv --baseline gone.csv --require accuracy.change>=0", 2, "no file"),
        ("errors columns.csv --pred new --baseline old", 0, "1 mistake that the new model broke"),
        ("report both_new.csv --threshold 0,3", 2, "neither a number"),
        ("check both_new.csv", 2, "no requirements"),
        ("check both_new.csv --require recall[c]>=0", 2, '"c"'),
        ("check both_new.csv --require accuracy.change>=0", 2, "--baseline"),
        ("check truth.csv easy.csv --require accuracy>=0.9", 2, "2"),
        ("check both_easy.csv --baseline both_old.csv --require accuracy.change>=0", 2, "2"),
        ("check both_relabelled.csv --baseline both_old.csv --require accuracy.change>=0", 2, "truth"),
        ("compare truth.csv old.csv new.csv", 0, "inconclusive"),
        ("compare both_old.csv both_new.csv", 0, "fixed 1 row and broke 1"),
        ("compare both_old.csv", 2, "each model"),
        ("errors truth.csv new.csv --baseline old.csv", 0, "1 mistake that the new model broke"),
        ("report both_new.csv --confusion", 0, "truth \\ prediction"),
        ("report both_new.csv --measure f1", 2, "--positive"),
        ("report both_new.csv --scheme IOB2", 2, "--task"),
        ("report both_new.csv --format junit", 2, "check"),
        ("report both_new.csv --levle 0.9", 2, "--levle"),
        ("report both_new.csv --level high", 2, "high"),
        ("report absent.csv", 2, "absent.csv"),
        ("report truth.csv old.csv new.csv", 2, "compare"),
        ("report both_new.csv -o nowhere/report.txt", 2, "folder"),
        ("reprot both_new.csv", 2, "report"),
        ("--help", 0, "threshold"),
    ],
)
def test_exit_status_and_message(command, line, status, words):
    found, out, err = command(line)
    assert found == status
    assert words in (err if status == 2 else out)
    assert not (out if status == 2 else err)


def test_options_mirror_the_keywords(command):
    line = "report --positive malignant --threshold 0.3 --by size --measure f2 --miss-cost 10 --format json"
    data = json.loads(command(line, EXAMPLES / "tumours.csv")[1])
    tp, fp, fn = (data["measures"][name]["value"] for name in ("tp", "fp", "fn"))
    rows = [line.split(",") for line in (EXAMPLES / "tumours.csv").read_text().splitlines()[1:]]
    assert tp == sum(label == "malignant" and float(score) >= 0.3 for _, label, score, _ in rows)
    assert data["measures"]["f2"]["value"] == pytest.approx(5 * tp / (5 * tp + 4 * fn + fp))
    assert data["measures"]["cost"]["value"] == 10 * fn
    assert [group["by"] for group in data["groups"]] == [{"size": "large"}, {"size": "small"}]


def test_the_output_files_name_picks_the_format(command):
    assert command("report both_new.csv -o report.json") == (0, "", "")
    assert json.loads(Path("report.json").read_text())["rows"] == 4


def test_output_never_overwrites_an_input(command):
    Path("link.csv").symlink_to("new.csv")
    for target in ("truth.csv", "./new.csv", "link.csv", "old.csv", "release.toml"):
        status, _, err = command(
            "check truth.csv new.csv --baseline old.csv --requirements release.toml -o", target
        )
        assert (status, "overwritten" in err) == (2, True)
    assert all(Path(name).read_text() == text for name, text in FILES.items())


def test_a_failed_write_keeps_the_old_file(command, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    Path("report.txt").write_text("kept")
    monkeypatch.setattr("os.fsync", full)
    assert command("report both_new.csv -o report.txt") == (2, "", "report.txt: No space left on device.\n")
    assert Path("report.txt").read_text() == "kept"
    assert not list(Path().glob(".*.tmp"))


def test_an_interrupt_ends_quietly(command, monkeypatch):
    def interrupted(*arguments, **keywords):
        raise KeyboardInterrupt

    monkeypatch.setattr("fmeasure.evaluate", interrupted)
    assert command("report both_new.csv") == (130, "", "")


def test_a_report_of_labels_loads_only_what_it_needs(command):
    code = "import sys; from fmeasure.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    line = [sys.executable, "-c", code, "report", "both_new.csv"]
    loaded = subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()
    assert "duckdb" in loaded
    assert {"msgspec", "narwhals", "numba", "rich", "scipy"}.isdisjoint(loaded)
    own = ("verbs.compare", "thresholds", "results.operating_point", "tasks.labels.mentions", "tasks.sets")
    assert {f"fmeasure.{name}" for name in own}.isdisjoint(loaded)


def test_a_closed_pipe_ends_quietly():
    line = [sys.executable, "-m", "fmeasure", "report", str(EXAMPLES / "digits.csv")]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
