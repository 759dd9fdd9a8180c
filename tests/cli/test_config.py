import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from fmeasure.cli.main import run

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "settings.md").read_text()
# The model finds one of two positives, which weighs 1 where the other weighs 9.
ROWS = "truth,model,other,p,w\nyes,yes,yes,0.9,1\nyes,no,yes,0.4,9\nno,no,no,0.2,1\nno,no,no,0.1,1\n"
COLUMNS = 'true = "truth"\npred = "model"\npositive = "yes"\n'


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Writes a file of settings, runs a command line, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text(ROWS)

    def command(line, settings, name="pyproject.toml"):
        Path(name).write_text(settings)
        return run(shlex.split(line)), *capsys.readouterr()

    return command


def recall(outcome):
    return json.loads(outcome[1])["measures"]["recall"]["value"]


def test_the_documented_example(command):
    shutil.copy(ROOT / "examples" / "tumours.csv", ".")
    settings = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1]
    spelled = "--positive malignant --threshold 0.3 --miss-cost 10 --false-alarm-cost 1 --config none"
    for verb, own in {
        "report": "--by size --measure f2",
        "check": "--require recall.low>=0.85 --require precision>=0.8",
    }.items():
        status, out, _ = command(f"{verb} tumours.csv --format json", settings)
        assert (0, out, "") == command(f"{verb} tumours.csv --format json {spelled} {own}", settings)
        assert status == 0
    status, _, err = command("threshold tumours.csv --miss-cost 20", settings)
    assert (status, err) == (0, re.search(r"```text\n(.*?)```", PAGE, re.DOTALL)[1])


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ("", "", 0.5),
        ('weight = "w"', "", 0.1),
        ('weight = "p"', "--weight w", 0.1),
        ('weight = "p"\n[commands.report]\nweight = "w"', "", 0.1),
        ('[commands.check]\nweight = "w"', "", 0.5),
        ("", "--pred other", 1),
        ('threshold = 0.3\n[commands.report]\nscore = "p"', "", 1),
        ('logits = true\n[commands.report]\nscore = "p"', "", 1),
        ('[commands.report]\npred = "model"\nscore = "p"', "", 0.5),
        ("threshold = 0.3", "--score p", 1),
        ("logits = true", "--score p", 1),
        ("logits = true", "--score p --logits=false", 0.5),
        ("logits = false", "--score p", 0.5),
        ('normalize = "loose"\nrename = { no = "nay" }\nlabel_type = "text"', "", 0.5),
    ],
)
def test_the_command_line_wins_over_a_commands_table_and_that_over_the_top(
    command, settings, options, expected
):
    outcome = command(
        f"report rows.csv --config own.toml --format json {options}", COLUMNS + settings, "own.toml"
    )
    assert recall(outcome) == pytest.approx(expected)
    assert outcome[2].count("Settings from own.toml: --true=truth") == 1


def test_requirements_add_up(command):
    Path("more.toml").write_text('require = ["f1 >= 0.1"]')
    settings = f'[tool.fmeasure]\n{COLUMNS}require = ["recall >= 0.9"]\n'
    settings += '[tool.fmeasure.commands.check]\nrequire = "accuracy >= 0.5"'
    line = "check rows.csv --require precision>=0.5 --requirements more.toml --format csv"
    status, out, _ = command(line, settings)
    assert status == 1
    assert sorted(re.findall(r"(\w+) >=", out)) == ["accuracy", "f1", "precision", "recall"]


def test_a_project_file_passed_as_requirements_counts_once(command):
    line = "check rows.csv --true truth --pred model --requirements pyproject.toml"
    status, out, _ = command(line, '[tool.fmeasure]\nrequire = ["accuracy >= 0.5"]')
    assert (status, "1 requirement met" in out) == (0, True)


@pytest.mark.parametrize("settings", ['[project]\nname = "x"', "[tool.ruff]\nline-length = 9"])
def test_a_project_without_settings_says_nothing(command, settings):
    assert command("report rows.csv --true truth --pred model", settings)[::2] == (0, "")


def test_a_command_leaves_out_what_is_not_for_it(command):
    settings = f'[tool.fmeasure]\n{COLUMNS}weight = "w"\nmiss-cost = 3\nrequire = ["f1 >= 0.5"]'
    status, _, err = command("sample rows.csv -n 4", settings)
    assert (status, err.splitlines()[-1]) == (0, "Not for sample: true, weight, miss-cost, require")


@pytest.mark.parametrize(
    ("settings", "options", "words"),
    [
        ('wieght = "w"', "", 'Did you mean "weight"?'),
        ('requires = ["f1 >= 0.9"]', "", 'Did you mean "require"?'),
        ('baseline = "other"', "", "commands.NAME"),
        ('run = "w"', "", "commands.NAME"),
        ('[check]\nrequire = ["f1 >= 0.9"]', "", "commands.NAME"),
        ('[commands.chek]\nrequire = ["f1 >= 0.9"]', "", 'Did you mean "check"?'),
        ('[commands.check]\nrequier = ["f1 >= 0.9"]', "", 'Did you mean "require"?'),
        ('[commands.check]\nconfig = "other.toml"', "", "no option of check"),
        ('[commands.apply]\nscore = "p"', "", "apply reads no settings"),
        ("commands = 1", "", "a table for each command"),
        ('weight = ["w", "p"]', "", "Give it one"),
        ("miss-cost = 1\nmiss_cost = 2", "", "twice"),
        ('rename = { a.b = "c" }', "", "quotes"),
        ('level = "high"', "", "own.toml"),
        ('missing = "skip"', "", "own.toml"),
        ("weight = ", "", "cannot be read as TOML"),
        ('[tool.fmeasure]\nweight = "w"', "", "one heading"),
        ("", "-o own.toml", "overwritten"),
        ('require = ["f1 >= 0.9"]', "--requirements own.toml", "--config"),
    ],
)
def test_refusals(command, settings, options, words):
    line = f"check rows.csv --config own.toml --require f1>=0.1 {options}"
    status, out, err = command(line, COLUMNS + settings, "own.toml")
    assert (status, out, words in err) == (2, "", True), err


@pytest.mark.parametrize(
    ("name", "words"), [("absent.toml", "cannot be read"), ("pyproject.toml", "no settings")]
)
def test_a_named_file_must_hold_settings(command, name, words):
    status, _, err = command(f"report rows.csv --config {name}", "[tool.other]\nweight = 'w'")
    assert (status, words in err) == (2, True)


@pytest.mark.parametrize(
    ("verb", "shown", "hidden"),
    [
        (
            "report",
            "--measure --true --positive --output --weight --miss-cost --scheme --delimiter",
            "--limit",
        ),
        ("threshold", "--maximize --score --miss-cost --match", "--pred --threshold --scheme --tokenize"),
        ("errors", "--limit --true --scheme", "--level --cluster --prevalence --run --show --defer-cost"),
        ("slices", "--features --true --output --show --cluster --config", "--by --run --fold"),
        ("compare", "--unpaired --pred --output --run", "--show"),
        (
            "sample",
            "--score --strata --normalize --config",
            "--true --by --weight --miss-cost --match --query --show",
        ),
    ],
)
def test_help_shows_what_applies_with_the_common_first(command, verb, shown, hidden):
    listed = re.findall(r"^\W{1,7}?(--[\w-]+)", command(f"{verb} --help", "")[1], re.MULTILINE)
    assert [name for name in listed if name in f"{shown} {hidden}".split()] == shown.split()


@pytest.mark.parametrize(
    "name", ["tool.f-measure", "tool.FMeasure", "tool.fmeasures", "fmeasure", "tools.fmeasure"]
)
def test_a_mistyped_heading_does_not_switch_requirements_off(command, name):
    line = "check rows.csv --true truth --pred model --positive yes --require precision>=0.5"
    status, _, errors = command(line, f'[{name}]\nrequire = ["recall >= 0.9"]\n')
    assert (status, "[tool.fmeasure]" in errors) == (2, True)
    assert command(line, '[tool.fmeasure]\nrequire = ["recall >= 0.9"]\n')[0] == 1


def test_files_of_requirements_add_up(command):
    Path("strict.toml").write_text('require = ["recall >= 0.9"]')
    Path("more.toml").write_text('require = ["f1 >= 0.1"]')
    settings = f'[tool.fmeasure]\n{COLUMNS}[tool.fmeasure.commands.check]\nrequirements = "strict.toml"'
    status, out, _ = command("check rows.csv --requirements more.toml --format csv", settings)
    assert (status, sorted(re.findall(r"(\w+) >=", out))) == (1, ["f1", "recall"])


@pytest.mark.parametrize("name", ["--config", "--requirements"])
def test_an_unset_variable_does_not_switch_requirements_off(command, name):
    line = f"check rows.csv --true truth --pred model --require accuracy>=0.5 {name} ''"
    status, _, errors = command(line, "")
    assert (status, "is empty" in errors) == (2, True)


@pytest.mark.parametrize(
    "line",
    [
        "rows.csv --baseline ./rows.csv",
        "rows.csv --baseline rows.csv --unpaired",
        "rows.csv --baseline model",
        "saved.json --baseline saved.json --config none",
        "rows.csv ./rows.csv --pred truth",
    ],
)
def test_a_model_is_not_checked_against_itself(command, line):
    settings = f"[tool.fmeasure]\n{COLUMNS}"
    assert command("report rows.csv -o saved.json", settings)[0] == 0
    requirement = "f1.gain>=0" if "--baseline" in line else "f1>=0.9"
    status, _, errors = command(f"check {line} --require {requirement}", settings)
    assert (status, bool(re.search("both (as )?the (baseline|truth) and", errors))) == (2, True)
