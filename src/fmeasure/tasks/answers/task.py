"""Question answering: each predicted text against the best of its question's gold answers, as in SQuAD."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from fmeasure.arrays.containers import joined, objects
from fmeasure.arrays.encoding import encode_vector
from fmeasure.core.errors import InputError, counted, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.tally import NONE, Outcome, Tally
from fmeasure.core.types import Array, Bools, Ints
from fmeasure.core.units import Units
from fmeasure.inputs.rows import Form, Request, Rows
from fmeasure.tasks.answers.reading import answer_texts, gather_answers
from fmeasure.tasks.answers.tokens import ANSWER_NORMALIZERS, TOKENIZERS, Tokens, tokenizer
from fmeasure.tasks.extraction.task import marked, with_facts
from fmeasure.tasks.missing import filled, missing_cells, screen
from fmeasure.tasks.task import Task, task_option

_CLASSES = ("answer", "token")
_ANSWER, _TOKEN = range(2)
"""A question has one cell for its whole answer, which only exact match reads, and cells for its tokens."""

_NOTES = {
    "unanswerable": "Unanswerable, and so right only with an empty answer: {}.",
    "emptied_answers": "A gold answer is nothing but articles and punctuation, and so equals an empty "
    "answer, in {}. To keep those, pass {}.",
}


@dataclass(frozen=True)
class Answers(Task):
    """Each question has one or more gold answers, or none if it is unanswerable, and one predicted text.

    Precision, recall and F1 count the tokens shared with the gold answer that gives the best F1, and are
    averaged over the questions. Where either side is empty, they are 1 if both are, and else 0.

    Args:
        normalize: "squad" (lower case, no ASCII punctuation, no English articles), "none", "strip",
            "casefold", "loose", or a function from text to text.
        tokenize: "words" (apart at white space), "characters", or a function from text to its tokens.

    >>> from fmeasure import evaluate
    >>> report = evaluate([["Paris", "the city of Paris"], []], ["in Paris", ""], task="answers")
    >>> round(report["f1"].value, 3), report["exact_match"].value
    (0.833, 0.5)
    """

    name: ClassVar[str] = "answers"
    traits: ClassVar[Traits] = Traits(
        "question",
        bare="samples",
        item="token",
        has_classes=False,
        headline="f1",
        measures=("precision", "recall", "f1", "exact_match"),
        group_measures=("exact_match",),
        mistake_order="f1",
        empty_is_zero=True,
        graded=True,
    )
    form: ClassVar[Form] = "nested"

    normalize: str | Callable[[str], str] = task_option(  # noqa: RUF009
        "squad", "squad (the default), none, strip, casefold or loose."
    )
    tokenize: str | Callable[[str], Iterable[object]] = task_option(  # noqa: RUF009
        "words", "words (the default), or characters for a language that is written without spaces."
    )

    def __post_init__(self) -> None:
        for name, choices in (("normalize", ANSWER_NORMALIZERS), ("tokenize", TOKENIZERS)):
            if not callable(given := getattr(self, name)):
                require_choice(name, given, tuple(choices))

    def check(self, settings: Settings) -> None:
        super().check(settings)
        self.refuse_class_settings(settings)

    def gather(self, request: Request, settings: Settings) -> Rows:
        if request.y_score:
            raise InputError(
                f"The task answers scores texts. Pass them as {option('y_pred')}, without scores."
            )
        return gather_answers(request, settings)

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        truth, *models = map(missing_cells, (rows.truth, *rows.predictions))
        gaps = screen(truth, models, [], settings, self.traits.unit)
        units = gaps.emptied(rows.units.owned())
        (gold, lengths), *outputs = (
            answer_texts(filled(side.column, side.rows, lambda row: ""), several=side is truth)
            for side in (truth, *models)
        )
        texts = encode_vector(joined([gold, *(answers for answers, _ in outputs)]))
        tokens = Tokens.of(
            list(map(str, texts.values or ())),
            ANSWER_NORMALIZERS[self.normalize] if isinstance(self.normalize, str) else self.normalize,
            tokenizer(self.tokenize),
        )
        question = np.arange(len(units)).repeat(lengths)
        true, predicted = np.split(texts.codes.astype(np.int64), [len(question)])
        written, empty = objects(texts.values or ()), tokens.lengths[true] == 0
        emptied = np.bincount(question[empty], written[true[empty]] != "", len(units)) > 0
        if emptied.any() and self.normalize == "squad":
            _refuse_choices(set(written[true]))
        unanswerable = ~emptied & (np.bincount(question[~empty], minlength=len(units)) == 0)
        facts = marked(emptied_answers=emptied & (units.n > 0), unanswerable=unanswerable & (units.n > 0))
        observed = []
        for model, pred in enumerate(predicted.reshape(len(models), -1)):
            unanswered = gaps.marks(model).get("unanswered", np.zeros(len(units), bool))
            tally = _tally(units, tokens, question, true, pred, unanswered, written)
            observed.append(with_facts(Observed(tally), facts, gaps, model, rows.units))
        return observed

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        """Precision, recall and F count tokens only."""
        return [
            replace(evidence, included=np.array([label == "token" for label in evidence.classes]))
            for evidence in super().settle(observed, settings)
        ]

    def listed(self, evidence: Evidence) -> Tally:
        """One cell for each question."""
        tally = evidence.outcomes
        return tally.cells(tally.true == tally.classes.index("answer"))

    def notes(self, facts: Mapping[str, int]) -> list[str]:
        keep = option("normalize", "casefold")
        own = [
            text.format(counted(facts[key], "question"), keep)
            for key, text in _NOTES.items()
            if facts.get(key)
        ]
        return [*super().notes(facts), *own]


def _refuse_choices(gold: set[str]) -> None:
    """In a multiple-choice test, SQuAD's rule would score no answer as right wherever the answer is A."""
    letters = {text.strip(" ().").upper() for text in gold}
    if len(letters) > 1 and letters <= set("ABCDEFGHIJ"):
        raise InputError(
            'The gold answers are the letters of choices, and SQuAD\'s normal form drops "A" as an article.\n'
            f"Pass {option('normalize', 'casefold')}."
        )


def _tally(
    units: Units, tokens: Tokens, question: Ints, true: Ints, pred: Ints, unanswered: Bools, written: Array
) -> Tally:
    """Count each prediction against its best gold answer.

    `true` and `pred` number the `written` texts: each gold answer with its `question`, and each prediction.
    """
    size, beside = len(pred), pred[question]
    exact = tokens.equal(true, beside) & ~unanswered[question]
    # An empty answer counts as one token, which only another empty answer shares.
    true_size, pred_size = np.maximum(tokens.lengths[true], 1), np.maximum(tokens.lengths[beside], 1)
    hits = true_size * exact
    hits[~exact] = tokens.shared(true[~exact], beside[~exact])
    f1 = 2 * hits / (true_size + pred_size)
    # Of two gold answers with one F1 the shorter is taken, so that their order does not matter.
    best = np.lexsort((true_size, ~exact, -f1, question))[np.searchsorted(question, np.arange(size))]
    exact, hits = exact[best], hits[best]
    amounts = np.stack(
        [exact, ~exact, hits, true_size[best] - hits, (pred_size[best] - hits) * ~unanswered], 1
    )
    kind, column = amounts.nonzero()
    true_class, pred_class, outcome = _CELLS[column].T
    detail = {}
    if units.row is not None:
        answers = {
            "gold": written[true[best]],
            "answer": np.where(unanswered, objects([None]), written[pred]),
            "f1": f1[best],
        }
        detail = {name: values[kind] for name, values in answers.items()}
    return Tally(units, _CLASSES, kind, true_class, pred_class, outcome, amounts[kind, column], detail)


_CELLS = np.array([
    (_ANSWER, _ANSWER, Outcome.HIT),
    (_ANSWER, _ANSWER, Outcome.WRONG_VALUE),
    (_TOKEN, _TOKEN, Outcome.HIT),
    (_TOKEN, NONE, Outcome.MISSED),
    (NONE, _TOKEN, Outcome.SPURIOUS),
])  # fmt: skip
"""The true class, the predicted class and the outcome of each cell that a question may have."""
