"""Entity figures against conlleval's and SeqScore's published ones, and against seqeval.

Deliberate differences from seqeval are listed in docs/extraction.md, and shown at the end of this file.
"""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import scheme as seqeval_schemes
from seqeval.metrics import classification_report, f1_score
from seqeval.metrics.sequence_labeling import get_entities

import fmeasure as fm

SYSTEMS = ("florian", "chieu", "klein", "hammerton")


def conlleval_figures(report):
    facts = report.to_dict()["facts"]
    tp, fp, fn = (report[name].value for name in ("tp", "fp", "fn"))
    found = {"tokens": facts["tokens"], "gold": tp + fn, "found": tp + fp, "correct": tp}
    found["token_accuracy_pct"] = 100 * facts["correct_tokens"] / facts["tokens"]
    for measure in ("precision", "recall", "f1"):
        found[f"overall/{measure}_pct"] = 100 * report[measure].value
        found |= {
            f"{name}/{measure}_pct": 100 * report[f"{measure}[{name}]"].value for name in report.classes
        }
    return found


def under(prefix, figures):
    return {name.removeprefix(prefix): value for name, value in figures.items() if name.startswith(prefix)}


def test_conll_2000_example(reference_data, published):
    path = reference_data / "conll2000_output" / "output.txt"
    report = fm.evaluate(data=path, task="entities")
    strict = fm.evaluate(data=path, task=fm.Entities("IOB2", "discard"))
    found = conlleval_figures(report) | {
        "f1/default": report["f1"].value,
        "f1/strict_IOB2": strict["f1"].value,
    }
    assert found == published("conll2000_output")


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize(
    "names", [("{}.merged.txt",), ("gold.iob1", "{}.tags"), ("gold.iob1", "{}.merged.txt")]
)
def test_conll_2003_systems(reference_data, published, system, names):
    files = fm.Files(*(reference_data / "conll2003_systems" / name.format(system) for name in names))
    report = fm.evaluate(data=files, task="entities")
    assert conlleval_figures(report) == under(f"{system}/", published("conll2003_systems"))
    assert report.rows == 3453
    assert report.to_dict()["facts"]["repairs_in_truth"] == 0


def test_the_truth_may_be_in_another_scheme(reference_data, published):
    folder = reference_data / "conll2003_systems"
    report = fm.evaluate(data=fm.Files(folder / "gold.iob2", folder / "florian.tags"), task="entities")
    assert 100 * report["f1"].value == published("conll2003_systems")["florian/overall/f1_pct"]
    assert "The prediction is valid IOB1" in report.notes[0]


def test_the_two_best_systems_cannot_be_told_apart(reference_data):
    folder = reference_data / "conll2003_systems"
    apart = fm.Files(
        *(folder / name for name in ("gold.iob1", "florian.tags", "chieu.tags", "hammerton.tags"))
    )
    merged = fm.Files(folder / "florian.merged.txt", folder / "chieu.merged.txt", shared_truth=True)
    three, two = (fm.compare(data=files, task="entities") for files in (apart, merged))
    for chieu in (three["chieu"], two["chieu.merged"]):
        assert chieu.difference.value == pytest.approx(0.8831 - 0.8876, abs=1e-4)
        assert chieu.difference.low < 0 < chieu.difference.high
        assert chieu.verdict == "inconclusive"
    assert three["hammerton"].verdict == "worse"
    assert "unit:cluster" in two.signature


def test_seqscore_samples(reference_data, published):
    def score(truth, prediction, *options):
        files = fm.Files(reference_data / "seqscore" / truth, reference_data / "seqscore" / prediction)
        return fm.evaluate(data=files, task=fm.Entities(*options))

    figures = conlleval_figures(score("reference.bio", "predicted.bio"))
    found = {
        f"predicted.bio/{name.replace('overall', 'ALL')}": v for name, v in figures.items() if "/" in name
    }
    assert found | {
        "invalid.bio/conlleval_repair/f1_pct": 100 * score("reference.bio", "invalid.bio")["f1"].value,
        "invalid.bio/f1/strict_IOB2": score("reference.bio", "invalid.bio", "BIO", "discard")["f1"].value,
        "reference.bioes/entities": score("reference.bioes", "reference.bio")["tp"].value,
    } == published("seqscore")
    for repair in ("conlleval", "discard"):
        assert score(f"invalid_repair_{repair}.bio", "invalid.bio", "BIO", repair)["f1"].value == 1
    for other in ("minimal.io", "minimal_fields.bio", "minimal_fields.iob"):
        assert score("reference.bio", other)["f1"].value == 1
    assert score("minimal_comments.bio", "minimal_comments.bio").to_dict()["facts"]["tokens"] == 26
    with pytest.raises(fm.InputError, match=r"invalid1.bioes, line 7.*not valid IOBES \(7 such entities"):
        score("invalid1.bioes", "invalid1.bioes", "IOBES", "error")
    for number, line in ((1, 2), (2, 4), (3, 1)):
        with pytest.raises(fm.InputError, match=f"bad_label{number}.bio, line {line}"):
            score(f"bad_label{number}.bio", f"bad_label{number}.bio")


@st.composite
def corpora(draw, prefixes):
    tag = st.sampled_from(["O", "O", *(f"{p}-{name}" for p in prefixes for name in ("A", "B-C"))])
    pair = st.one_of(tag.map(lambda same: (same, same)), st.tuples(tag, tag))
    sentences = draw(st.lists(st.lists(pair, max_size=9), min_size=1, max_size=5))
    # One sure entity, as seqeval cannot report on none.
    sure = {"BI": "B-A", "IE": "E-A"}.get(prefixes, f"{prefixes[-1]}-A")
    return [[[tags[side] for tags in sentence] for sentence in sentences] + [[sure]] for side in (0, 1)]


def assert_same(report, theirs):
    rows = {name: (f"[{name}]", "") for name in report.classes}
    rows |= {f"{average} avg": ("", f"{average}_") for average in ("micro", "macro", "weighted")}
    assert rows.keys() == theirs.keys()
    for name, (suffix, prefix) in rows.items():
        ours = [report[prefix + measure + suffix].value for measure in ("precision", "recall", "f1")]
        assert ours == pytest.approx(
            [theirs[name][measure] for measure in ("precision", "recall", "f1-score")]
        )


@given(st.sampled_from(["BI", "IE", "BIES"]).flatmap(corpora))
def test_default_is_seqevals_default(corpus):
    theirs = classification_report(*corpus, output_dict=True, zero_division=0)
    assert_same(fm.evaluate(*corpus, task="entities"), theirs)


@pytest.mark.parametrize(
    ("scheme", "prefixes"), [("IOB2", "BI"), ("IOE2", "IE"), ("IOBES", "BIES"), ("BILOU", "BILU")]
)
@given(data=st.data())
def test_discard_is_seqevals_strict_mode(scheme, prefixes, data):
    corpus = data.draw(corpora(prefixes))
    strict = {"mode": "strict", "scheme": getattr(seqeval_schemes, scheme)}
    theirs = classification_report(*corpus, output_dict=True, zero_division=0, **strict)
    assert_same(fm.evaluate(*corpus, task=fm.Entities(scheme, "discard")), theirs)


@given(corpora("BIES"), st.sampled_from(["BILU", "BMES"]))
def test_other_letters_read_as_iobes(corpus, letters):
    spelled = str.maketrans("BIES", letters)
    other = [[[tag[0].translate(spelled) + tag[1:] for tag in tags] for tags in side] for side in corpus]
    assert fm.evaluate(*other, task="entities")["f1"].value == pytest.approx(f1_score(*corpus))


def test_where_seqeval_is_wrong():
    two = [["U-A", "U-A"]]
    assert len(get_entities(two)) != 2
    assert fm.evaluate(two, two, task="entities")["tp"].value == 2

    assert f1_score([["B-A", "I-A"]], [["I-A", "I-A"]], mode="strict") == 1
    assert (
        fm.evaluate([["B-A", "I-A"]], [["I-A", "I-A"]], task=fm.Entities(repair="discard"))["f1"].value == 0
    )

    valid = [["E-A", "I-A"]]
    assert len(seqeval_schemes.Entities(valid, seqeval_schemes.IOE1).entities[0]) == 1
    assert fm.evaluate(valid, valid, task=fm.Entities("IOE1", "error"))["tp"].value == 2

    assert (
        str(seqeval_schemes.Entities([["B-A", "I-A"]], seqeval_schemes.IOB1).entities) == "[[(0, A, 1, 2)]]"
    )
    assert fm.evaluate([["O", "I-A"]], [["B-A", "I-A"]], task=fm.Entities("IOB1", "discard"))["tp"].value == 0
