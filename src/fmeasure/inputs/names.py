"""The usual names of columns, and finding the column that a user means."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from itertools import takewhile

from fmeasure.core.errors import InputError, listed, option, quoted, suggestion


@dataclass(frozen=True)
class Role:
    """What a column may be for.

    Attributes:
        noun: How messages speak of the column.
        keyword: The setting that names it.
        tiers: Its usual names, apart by spaces. A later tier counts only if no earlier name is in the table.
    """

    noun: str
    keyword: str
    tiers: Sequence[str]


_EITHER = "label labels target targets y tags ner_tags spans entities fields triples"
_TRUTH = (
    f"{_EITHER} y_true gold truth true actual obs observed reference references expected "
    "ground_truth true_label true_labels true_class true_tags label_true gold_label gold_labels gold_tags"
)
_PREDICTION = (
    "y_pred prediction predictions pred preds predicted y_hat label_pred predicted_label "
    "predicted_labels predicted_class predicted_tags pred_label pred_labels pred_class pred_tags"
)
_SCORE = "y_score score scores probability probabilities prob probs proba y_prob y_proba"
_QUERY = ["query_id qid q_id topic_id question_id", "query topic", "user_id user"]
_DOCUMENT = ["doc_id document_id docno corpus_id passage_id pid did", "doc document", "item_id item"]
_RELEVANCE = "relevance rel relevant judgement judgment grade label y_true target gold"
_RELEVANT = (
    "relevant relevant_ids relevant_docs relevant_doc_ids relevant_documents gold_ids gold_doc_ids "
    "expected_ids ground_truth_ids reference_context_ids"
)
_RETRIEVED = (
    "retrieved retrieved_ids retrieved_docs retrieved_doc_ids retrieved_documents retrieved_context_ids"
)

VOCABULARY: Mapping[str, Role] = {
    "y_true": Role("the truth", "y_true", [_TRUTH, "y_test label_ids"]),
    "y_pred": Role("the prediction", "y_pred", [_PREDICTION, ".pred_class"]),
    "y_score": Role("the score", "y_score", [_SCORE]),
    "ids": Role("the id", "ids", ["id", "uid guid uuid example_id sample_id row_id instance_id"]),
    # Names of the truth that files of predictions also give to their answers.
    "either": Role("the truth", "y_true", [_EITHER]),
    # Names of the truth that no 0/1 column for a single label would have.
    "lists": Role("the truth", "y_true", ["label labels tags y_true"]),
    # A column that may say how many examples each row of a table of counts stands for.
    "count": Role("the count", "count", ["freq frequency count counts n"]),
    "value": Role("the value", "y_score", ["value values score scores y_score"]),
    # The words of a sentence, beside its tags.
    "tokens": Role("the tokens", "", ["tokens words"]),
    # The columns of a table with a row for each query and document.
    "query": Role("the query", "query", _QUERY),
    "document": Role("the document", "document", _DOCUMENT),
    "relevance": Role("the relevance", "y_true", [_RELEVANCE]),
    "ranking_score": Role("the score", "y_score", ["score y_score similarity", "prediction y_pred pred"]),
    "rank": Role("the rank", "y_pred", ["rank position"]),
    "distance": Role("the distance", "y_pred", ["distance distances dist l2_distance cosine_distance"]),
    # The columns of a table with a row for each query, and the keys of one hit.
    "row_query": Role("the query", "query", [_QUERY[0], "id", "query question user_input", _QUERY[2]]),
    "gold_id": Role("the relevant document", "y_true", ["gold_id gold_doc_id relevant_id relevant_doc_id"]),
    "relevant": Role("the relevant documents", "y_true", [_RELEVANT, _TRUTH]),
    "retrieved": Role("the retrieved documents", "y_pred", [_RETRIEVED, "hits results ctxs", _PREDICTION]),
    "hit": Role("the id", "document", [f"{_DOCUMENT[0]} id chunk_id node_id", *_DOCUMENT[1:]]),
    "hit_score": Role("the score", "y_score", ["score similarity relevance_score rerank_score"]),
}
"""The usual names of columns, by role. Names are compared as `loose` spells them."""

NAME_WORDS: Mapping[str, frozenset[str]] = {
    "token": frozenset({"token", "tokens", "word", "words", "form", "text"}),
    "y_true": frozenset({"gold", "true", "truth", "actual", "reference"}),
    "y_pred": frozenset({"pred", "preds", "predicted", "prediction", "predictions"}),
    "either": frozenset({"tag", "tags", "label", "labels", "ner"}),
}
"""Words that tell a column's role from within a longer name, such as "gold ner"."""


def loose(name: object) -> str:
    """A name without regard to letter case, spaces, dashes and underscores.

    >>> loose(" Y Pred") == loose("y_pred")
    True
    """
    return _loose(str(name))


@lru_cache(maxsize=4096)
def _loose(name: str) -> str:
    return re.sub(r"[\s_\ufeff]+|(?<=\w)-", "", unicodedata.normalize("NFC", name).casefold())


@cache
def _tiers(role: str) -> list[frozenset[str]]:
    return [frozenset(map(loose, tier.split())) for tier in VOCABULARY[role].tiers]


def is_usual(name: object, role: str) -> bool:
    """Whether a name is among the usual ones for a role of `VOCABULARY`.

    >>> is_usual("Query ID", "query"), is_usual("text", "y_true")
    (True, False)
    """
    return any(loose(name) in tier for tier in _tiers(role))


def role_in_name(name: object) -> tuple[str, str] | None:
    """The role, "y_true" or "y_pred", that one word of a name gives its column, and the rest of the name.

    >>> role_in_name("predictedMood"), role_in_name("mood_true"), role_in_name("construe")
    (('y_pred', 'mood'), ('y_true', 'mood'), None)
    """
    words = re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())
    found = [(role, word) for word in words for role in ("y_true", "y_pred") if word in NAME_WORDS[role]]
    if len(found) != 1:
        return None
    ((role, telling),) = found
    return role, "".join(word for word in words if word != telling)


@dataclass(frozen=True)
class Header:
    """A table's name and its columns' names.

    Attributes:
        numbered: Whether the table has no header line, so that its columns are named 1, 2 and so on.
        from_file: Whether the names are a file's first line, which may really be a row.
        indexes: The columns that the file says were the index of a pandas frame.
        nested: For each column that is a path into the cells of another, the place of that other.
    """

    name: str
    columns: tuple[object, ...]
    numbered: bool = False
    from_file: bool = True
    indexes: tuple[str, ...] = ()
    nested: Mapping[int, int] = field(default_factory=dict, hash=False)

    def with_nested(self, paths: Mapping[str, int]) -> "Header":
        """Add a column for each path. `paths` has the place of the column that each leads into."""
        nested = dict(enumerate(paths.values(), len(self.columns)))
        return replace(self, columns=(*self.columns, *paths), nested=nested)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, column in enumerate(self.columns):
            places.setdefault(loose(column), []).append(place)
        return places

    def shown(self, place: int) -> str:
        """A column's name, or its number if it has none."""
        return str(self.columns[place]) or str(place + 1)

    def find(self, name: object) -> int | None:
        """The place of a column. A column without a name answers to its number."""
        near = self._places.get(loose(name), [])
        found = [place for place in near if str(self.columns[place]) == str(name)]
        if near and not found:  # Beside a column Label, DuckDB renames a column label to label_1.
            found = near + [place for place, column in enumerate(self.columns) if column == f"{name}_1"]
        if len(found) > 1:
            names = listed(self.columns[place] for place in found)
            alike = len({self.columns[place] for place in found}) < len(found)
            fix = "Rename one of them." if alike else "Spell the name as it stands there."
            raise InputError(f"{self.name} has more than one column {quoted(name)}: {names}.\n{fix}")
        unnamed = (place for place in self._places.get("", []) if str(place + 1) == str(name))
        return found[0] if found else next(unnamed, None)

    def require(self, name: object, keyword: str) -> int:
        """The place of the column that a setting names."""
        place = self.find(name)
        if place is None:
            raise InputError(
                f"{self.name} has no column {quoted(name)}, which {option(keyword)} names."
                f"{suggestion(str(name), self.columns)}\n{self.describe()}"
            )
        return place

    def usual(self, role: str) -> list[int]:
        """The columns with a usual name for a role of `VOCABULARY`, from the first tier that has any."""
        for tier in _tiers(role):
            if names := self._places.keys() & tier:
                return sorted(place for name in names for place in self._places[name])
        return []

    def recognise(self, role: str, among: Sequence[int] | None = None) -> int | None:
        """The one column with a usual name for a role. Refuses to choose among several."""
        found = [place for place in self.usual(role) if among is None or place in among]
        if len(found) > 1:
            raise InputError(
                f"In {self.name}, each of {listed(map(self.shown, found))} could be "
                f"{VOCABULARY[role].noun}.\nName the column with {option(VOCABULARY[role].keyword)}."
            )
        return found[0] if found else None

    def is_index(self, place: int) -> bool:
        """Whether a column is what pandas or R writes for a frame's index."""
        name = self.columns[place]
        return name in self.indexes or bool(re.fullmatch(r"|unnamed:\d+|indexlevel\d+|index", loose(name)))

    def truth_as_output(self, place: int, keyword: str) -> InputError:
        """The refusal of a column that is held against itself, and so would have a perfect score."""
        return InputError(
            f"In {self.name}, column {quoted(self.shown(place))} is both the truth and the model's output.\n"
            f"Name another with {option(keyword)}. {self.describe()}"
        )

    def describe(self) -> str:
        """The columns, for an error's second line."""
        if self.numbered:
            return f"Its columns are numbered from 1 to {len(self.columns)}."
        names = listed(map(self.shown, range(len(self.columns))), most=20)
        hint = f" If that line is not a header, pass {option('header', False)}." if self.from_file else ""
        return f"Its columns are {names}.{hint}"


def without_affixes(headers: Sequence[str]) -> tuple[str, ...]:
    """Names less the words that all share.

    >>> without_affixes(["true_cat", "true_cow"]), without_affixes(["P(a)", "P(b)"])
    (('cat', 'cow'), ('a', 'b'))
    """
    start = len(re.sub(r"(?:[^\W_]|(?<=[_ (])-)*$", "", shared_start(headers)))
    end = len(re.sub(r"[^\W_]*$", "", shared_start([name[start:][::-1] for name in headers])))
    return tuple(name[start : len(name) - end] for name in headers)


def shared_start(names: Sequence[str]) -> str:
    columns = zip(*names, strict=False)
    return "".join(same[0] for same in takewhile(lambda letters: len(set(letters)) == 1, columns))
