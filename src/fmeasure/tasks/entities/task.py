"""Named entities and chunks, given as a tag for each token."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import ClassVar, Literal

import numpy as np

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import is_row, objects
from fmeasure.core.coded import Coded, places
from fmeasure.core.errors import InputError, counted, option
from fmeasure.core.evidence import Evidence, Observed, Traits
from fmeasure.core.settings import Settings, require_choice
from fmeasure.core.tally import Tally
from fmeasure.core.types import Ints
from fmeasure.inputs.rows import Request, Rows
from fmeasure.tables.gather import as_files
from fmeasure.tasks.classes.names import Seen, renamed, unify
from fmeasure.tasks.entities.schemes import (
    ALIASES,
    GRAMMARS,
    SCHEMES,
    Mentions,
    Parsed,
    decode,
    is_tag,
    parse_tags,
)
from fmeasure.tasks.entities.tags import Tagged, read_tags, read_words
from fmeasure.tasks.extraction.matching import Pairing, pair_spans
from fmeasure.tasks.extraction.task import Extraction, Facts, Items, class_keys, removed_types
from fmeasure.tasks.id2label import ID2LABEL, names_by_id
from fmeasure.tasks.missing import ignored_labels
from fmeasure.tasks.task import task_option

# Without a scheme, a batch counts its repairs under each one, as "repairs_in_truth:IOB2", and settling keeps
# those of the scheme that fits the whole truth.
_TRUE, _PREDICTED, _APPLIED = "repairs_in_truth", "repairs_in_prediction", "applied"
_IGNORED = "ignored_tokens"


@dataclass(frozen=True)
class Entities(Extraction):
    """Entities in sentences of tags; one is found only if its type and both boundaries are right.

    With no entity in either the truth or the prediction, every measure is NaN.

    Args:
        scheme: IOB1, IOB2, IOE1, IOE2, IOBES, BILOU, BMES or IO. Without one, all prefixes are read, and
            what is valid follows from the scheme that the truth is written in.
        repair: An entity whose tags are not valid is read as "conlleval" reads it, is left out ("discard"),
            or is an "error".
        id2label: The tag of each id, for ids and logits: a mapping or a list.

    >>> from fmeasure import evaluate
    >>> true, pred = [["B-PER", "I-PER", "O", "B-LOC"]], [["I-PER", "I-PER", "O", "B-LOC"]]
    >>> evaluate(true, pred, task="entities")["recall"].value
    1.0
    >>> evaluate(true, pred, task=Entities("IOB2", repair="discard"))["recall"].value
    0.5
    """

    name: ClassVar[str] = "entities"
    traits: ClassVar[Traits] = Traits("sentence", "micro", item="entity", class_noun="type", headline="f1")
    ignores: ClassVar[bool] = True
    absent_is_miss: ClassVar[bool] = False

    scheme: str | None = task_option(None, "the tag scheme, such as IOB2, IOBES or IO.")
    repair: Literal["conlleval", "discard", "error"] = task_option(
        "conlleval", "what an invalid transition does: conlleval (the default), discard or error."
    )
    id2label: Container = field(default=None, metadata=ID2LABEL, repr=False, hash=False)

    def __post_init__(self) -> None:
        require_choice("repair", self.repair, ("conlleval", "discard", "error"))
        if self.scheme is not None:
            scheme = str(self.scheme).upper()
            require_choice("scheme", scheme := ALIASES.get(scheme, scheme), tuple(SCHEMES))
            object.__setattr__(self, "scheme", scheme)
        if self.id2label is not None:
            object.__setattr__(self, "id2label", names_by_id(self.id2label))

    def gather(self, request: Request, settings: Settings) -> Rows:
        if (files := as_files(request.data)) is None:
            return super().gather(request, settings)
        from fmeasure.tasks.entities.conll import read_tag_files

        return read_tag_files(files, request, settings)

    def observe(self, rows: Rows, settings: Settings) -> list[Observed]:
        observed = super().observe(rows, settings)
        itemized = rows.units.row is not None and not isinstance(rows.truth.data, Tagged)
        if not (itemized and (words := read_words(rows, rows.units.positions))):
            return observed
        return [replace(model, tally=_with_text(model.outcomes, words)) for model in observed]

    def answers(self, rows: Rows) -> Sequence[Column]:
        return rows.predictions or rows.scores

    def no_answer(self, true: Container, answers: Sequence[Container]) -> Container:
        tags = true.split() if isinstance(true, str) else true
        size = len(tags) if hasattr(tags, "__len__") else 0
        token = next((answer[0] for answer in answers if is_row(answer) and len(answer)), None)
        # Among logits, an O is a row of logits too.
        if token is not None and is_row(token) and self.id2label:
            return [[float(self.id2label.get(tag) == "O") for tag in range(len(token))]] * size
        return ["O"] * size

    def items(self, columns: Sequence[Column], settings: Settings, *, itemize: bool) -> list[Items]:
        given = read_tags(columns, self.id2label)
        tagged = _without_ignored(given, self.scheme, settings) if settings.ignore else given
        parsed = [parse_tags(column, self.scheme) for column in tagged]
        parsed = [column.without(removed_types(column.types, settings)) for column in parsed]
        tokens = list(map(Parsed.meanings, parsed, _type_keys(parsed, settings)))
        sentence = np.arange(len(tagged[0]), dtype=np.int32).repeat(tagged[0].lengths)
        found = [decode(column, sentence) for column in tokens]
        facts = _token_facts(tagged[0], tokens, sentence)
        if settings.ignore:
            facts[0][_IGNORED] = (np.arange(len(given[0])), given[0].lengths - tagged[0].lengths)
        suffixes = {self.scheme: ""} if self.scheme else {scheme: f":{scheme}" for scheme in GRAMMARS}
        for name, own, mentions in zip(chain([_TRUE], repeat(_PREDICTED)), facts, found, strict=False):
            own |= {name + end: (mentions.sentence, mentions.invalid(s)) for s, end in suffixes.items()}
        if self.repair != "conlleval":
            found = self._valid(tagged, found, facts[0])
        return [_items(*column, itemize=itemize) for column in zip(parsed, found, facts, strict=True)]

    def _valid(self, tagged: Sequence[Tagged], found: Sequence[Mentions], facts: Facts) -> list[Mentions]:
        """Discard or refuse the invalid entities. A scheme that was not named is put down in the facts."""
        scheme = self.scheme or _fitting(lambda s: [int(mentions.invalid(s).sum()) for mentions in found])
        if self.scheme is None:
            sentences = np.concatenate([mentions.sentence for mentions in found])
            facts[f"{_APPLIED}:{scheme}"] = (sentences, np.ones(len(sentences), bool))
        if self.repair == "error":
            lenient = f"{option('repair', 'conlleval')} or {option('repair', 'discard')}"
            _refuse_invalid(tagged, found, scheme, f"Correct the tags, or pass {lenient}.")
        elif self.scheme is None:
            fix = f"The truth is valid in no scheme, so name the one to hold it to with {option('scheme')}."
            _refuse_invalid(tagged[:1], found[:1], scheme, fix)
        return [mentions.take(~mentions.invalid(scheme)) for mentions in found]

    def pair(self, pairing: Pairing, unit: Ints, key: Ints, *identity: Ints) -> None:
        # Offsets count the tokens of all sentences, so they tell sentences apart.
        pair_spans(pairing, [], key, *identity)

    def settle(self, observed: Sequence[Observed], settings: Settings) -> list[Evidence]:
        if self.scheme is None:
            facts = [Counter(model.facts) for model in observed]
            scheme = _fitting(lambda s: [facts[0][f"{_TRUE}:{s}"], *(f[f"{_PREDICTED}:{s}"] for f in facts)])
            if any(facts[0][f"{_APPLIED}:{other}"] for other in GRAMMARS if other != scheme):
                raise InputError(
                    f"The batches fit different tag schemes, so {option('repair', self.repair)} needs "
                    f"{option('scheme')} to say what is valid."
                )
            observed = [replace(model, facts=_under(scheme, Counter(model.facts))) for model in observed]
        return super().settle(observed, settings)

    def notes(self, facts: Mapping[str, int]) -> list[str]:
        notes = super().notes(facts)
        if facts.get(_IGNORED):
            notes.append(f"Ignored: {counted(facts[_IGNORED], 'token')}.")
        sides = ((_TRUE, "true entity"), (_PREDICTED, "predicted entity"))
        repaired = [counted(facts[name], noun) for name, noun in sides if facts.get(name)]
        if not repaired:
            return notes
        truth, other = (
            next((s for s in GRAMMARS if f"{side}_fits_{s}" in facts), "") for side in ("truth", "prediction")
        )
        done = "Discarded" if self.repair == "discard" else "Repaired as conlleval does"
        note = f"{done}: {' and '.join(repaired)} with tags that are not valid {self.scheme or truth}"
        note += "." if self.scheme else ", the scheme that fits the truth best."
        if other and self.repair == "conlleval":
            note += f" The prediction is valid {other}; if that is its scheme, it was read as it was meant."
        return [*notes, note]


def _refuse_invalid(tagged: Sequence[Tagged], found: Sequence[Mentions], scheme: str, fix: str) -> None:
    for column, mentions in zip(tagged, found, strict=True):
        if len(bad := mentions.first[mentions.invalid(scheme)]):
            raise column.fault(bad, f"in an entity that is not valid {scheme}", fix, "entity")


def _without_ignored(columns: Sequence[Tagged], scheme: str | None, settings: Settings) -> list[Tagged]:
    """Leave out the tokens whose true tag is ignored, as padding is: the tokens around them meet."""
    truth = columns[0]
    types = {tag[2:] for tag in truth.tags.values or () if isinstance(tag, str) and is_tag(tag, None)}
    for name in settings.ignore:
        if name in types or is_tag(name, scheme):
            raise InputError(
                f"{option('ignore', name)} names a tag or a type, but it is for marks that are neither, such "
                f"as the X of a word piece.\nTo leave out a type, pass {option('exclude')}."
            )
    ignored = ignored_labels(truth.tags, settings)
    return [column if ignored is None else column.take(np.flatnonzero(~ignored)) for column in columns]


def _type_keys(parsed: Sequence[Parsed], settings: Settings) -> list[Ints]:
    """For each column's distinct tags, a key that is the same for one class, and -1 for O."""
    types = tuple({name: None for column in parsed for name in column.types if name is not None})
    names = renamed(types, settings)
    keys, type_of_tag = class_keys(names, settings), [places(column.types, types) for column in parsed]
    if settings.case is None and len(set(keys.tolist())) < len(set(names)):
        # An entity keeps only the spelling of its first tag, so settling would not see a stray one inside it.
        tokens = (own[column.tagged.tags.codes] for own, column in zip(type_of_tag, parsed, strict=True))
        unify(Seen(types, [np.bincount(own[own >= 0], minlength=len(types)) for own in tokens]), settings)
    return [np.append(keys, -1)[own] for own in type_of_tag]


def _token_facts(truth: Tagged, tokens: Sequence[Ints], sentence: Ints) -> list[Facts]:
    """The two counts behind conlleval's accuracy."""
    every, counts = np.arange(len(truth)), truth.lengths.copy()
    counts[:1] += truth.marks
    wrong = (np.bincount(sentence[column != tokens[0]], minlength=len(every)) for column in tokens[1:])
    facts: list[Facts] = [{"correct_tokens": (every, counts - own)} for own in wrong]
    return [{"tokens": (every, counts)}, *facts]


def _items(parsed: Parsed, mentions: Mentions, facts: Facts, *, itemize: bool) -> Items:
    tagged, start, end = parsed.tagged, mentions.first, mentions.last + 1
    detail = {}
    if itemize:
        offset = (np.cumsum(tagged.lengths) - tagged.lengths)[mentions.sentence]
        detail = {"start": start - offset, "end": end - offset}
        if tagged.text is not None:
            detail["text"] = objects(map(tagged.text, start.tolist(), end.tolist()))
    return Items(
        mentions.sentence, Coded(tagged.tags.codes.take(start), parsed.types), (start, end), detail, facts
    )


def _with_text(tally: Tally, words: Sequence[list[str]]) -> Tally:
    """Add each entity's words, unless its sentence has another number of words than of tags."""
    rows, tokens = (
        each[tally.kind].tolist() for each in (tally.units.positions, tally.units.facts["tokens"])
    )
    detail = dict(tally.detail)
    for side in ("true", "pred"):
        spans = zip(rows, tokens, detail[f"{side}_start"], detail[f"{side}_end"], strict=True)
        detail[f"{side}_text"] = objects(
            None if start is None or len(words[row]) != size else " ".join(words[row][start:end])
            for row, size, start, end in spans
        )
    return replace(tally, detail=detail)


def _fitting(repairs: Callable[[str], Sequence[int]]) -> str:
    """The scheme with the fewest repairs in the truth, which comes first, and then in the predictions.

    A truth without entities fits all, and is taken to be in one of the two common ones.
    """
    counts = {scheme: repairs(scheme) for scheme in GRAMMARS}
    return min(
        GRAMMARS, key=lambda scheme: (counts[scheme][0], scheme not in GRAMMARS[:2], sum(counts[scheme][1:]))
    )


def _under(scheme: str, facts: Counter[str]) -> dict[str, int]:
    """The facts with the repairs of one scheme only."""
    found = {name: number for name, number in facts.items() if ":" not in name}
    found |= {name: facts[f"{name}:{scheme}"] for name in (_TRUE, _PREDICTED)}
    if found[_TRUE] or found[_PREDICTED]:
        found[f"truth_fits_{scheme}"] = 1
    if found[_PREDICTED]:
        valid = [other for other in GRAMMARS if not facts[f"{_PREDICTED}:{other}"]]
        found |= {f"prediction_fits_{other}": 1 for other in valid[:1]}
    return found
