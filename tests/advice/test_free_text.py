"""`find` never reads a denial as the class denied, and says what it read as what."""

import pytest

import fmeasure as fm

CLASSES = ["positive", "positif", "spam", "正面"]


def classes_read(answer, **options):
    report = fm.evaluate(CLASSES, [answer] * len(CLASSES), labels=CLASSES, normalize="find", **options)
    return [label for label in CLASSES if report[f"tp[{label}]"].value]


@pytest.mark.parametrize(
    "answer",
    [
        "nicht spam",
        "Das ist kein Spam.",
        "Spam ist es nicht",
        "Spam: nein",
        "Spam? Nein.",
        "pas positif",
        "no es spam",
        "Het is geen spam",
        "The answer: spam değil",
        "这不是正面的",
        "far from positive",
        "It is anything but positive",
        "The tone is less than positive",
        "the opposite of positive",
        "Nothing about it is positive",
        "I doubt that it is spam",
        "Is it spam? Hardly.",
        "Spam: definitely not",
        "Spam it is not.",
        '{"spam": 0}',
        "spam: 0.02",
        "If it were spam, I would say so",
        "Spam can be ruled out",
        "Positive would be wrong",
        "Positive is not the right label",
        "Is the review positive?",
        "正面吗\uff1f",
        "缺乏正面",
        "It is partially positive",
        "It is almost positive",
        "It is rarely positive",
        "It's not really... positive",
        "Ruled out: spam",
        "~~spam~~",
        "0% positive",
        "It is 2.5% positive",
        "Positive. Actually no.",
        "Spam... just kidding",
        "I would not, in fairness, call it positive",
        "This isn't, strictly speaking, spam",
        "(spam) is incorrect",
        "It looks like spam, but it is legitimate.",
        "Although it looks like spam, it is legitimate.",
    ],
)
def test_a_denial_is_a_miss(answer):
    assert classes_read(answer) == []


@pytest.mark.parametrize(
    ("answer", "meant"),
    [
        ("Sentiment : positif", "positif"),
        ("Definitely spam!", "spam"),
        ("This looks like spam to me.", "spam"),
        ("It is nothing but spam", "spam"),
        ("Without a doubt spam", "spam"),
        ("A spam message", "spam"),
        ("spam: 0.98", "spam"),
        pytest.param("it is spam and " * 500, "spam", id="a loop"),
        ("Spam? Yes.", "spam"),
        ("Positive: the reviewer does not regret it.", "positive"),
        ("The customer seems positive about the product", "positive"),
        ("非常正面", "正面"),
        ("This is spam or not: spam", "spam"),
        ("It is almost certainly spam", "spam"),
        ("It is spam, but harmless", "spam"),
        ("Despite its flaws the review is positive", "positive"),
        ("Spam. Anything else?", "spam"),
        ("spam: true", "spam"),
        ("100% positive", "positive"),
        ("It is 99.5% positive", "positive"),
        ("Spam. Actually no doubt about it.", "spam"),
        ("It is not spam, I think, but positive", "positive"),
        ("Positive (confidence 0.9)", "positive"),
        ("positive<|im_end|>", "positive"),
        (r"$\boxed{\text{positive}}$", "positive"),
    ],
)
def test_an_affirmation_is_its_class(answer, meant):
    assert classes_read(answer) == [meant]


@pytest.mark.parametrize(
    "answer",
    [
        "tout sauf positif",
        "Le sentiment est loin d'être positif",
        "Il n'y a rien de positif",
        "это не spam",
        "spamではありません",
        "Das ist Spam",
    ],
)
def test_words_of_an_unknown_language_are_refused_with_advice_that_works(answer):
    with pytest.raises(fm.InputError, match=r"(?s)row 0: y_pred holds .* may affirm or deny.*rename.*miss"):
        classes_read(answer)
    assert classes_read(answer, missing="miss") == []
    assert classes_read(answer, rename={answer: "positive"}) == ["positive"]


@pytest.mark.parametrize("answer", ["B) A dog", "(B) Paris", "B) No", "Answer: B) False"])
def test_the_text_of_a_lettered_option_does_not_bear_on_its_letter(answer):
    assert fm.evaluate(["B"], [answer], labels=list("ABCD"), normalize="find")["accuracy"].value == 1


def test_answers_that_were_not_understood_are_told_from_missing_ones():
    answers = ["Das ist Spam", "Das ist Spam", None, "ham"]
    report = fm.evaluate(["spam"] * 3 + ["ham"], answers, normalize="find", missing="miss")
    assert "not plainly English or Chinese: 2 answers" in " ".join(report.notes)


def test_the_report_says_what_was_read_as_what_also_in_batches():
    truth = ["spam", "spam", "ham", "ham"]
    answers = ["It is spam.", "Well, this is spam", "Ham.", "That is supposedly ham"]
    options = {"labels": ["ham", "spam"], "normalize": "find"}
    total = fm.Accumulator(**options)
    for true, answer in zip(truth, answers, strict=True):
        total.update([true], [answer])
    for report in (fm.evaluate(truth, answers, **options), total.report()):
        (note,) = (note for note in report.notes if note.startswith("Found within"))
        assert '"is supposedly ham" as "ham"; "it is spam" as "spam"; "this is spam" as "spam".' in note
