"""Tables whose rows are counts and not examples. Scored row by row, they would give a plausible number.

SQL's GROUP BY, pandas' `value_counts` and R's `table` write one row for each combination of the truth, the
prediction and any breakdown columns, such as a day or a region. So such a table has a column of whole
numbers, no combination stands twice, and most rows of errors stand beside a row with the same truth and
breakdown. Examples are not like that: where two share their truth, they often share their prediction too.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import groupby
from statistics import mean
from typing import TypeAlias

from fmeasure.arrays.column import Column, Container
from fmeasure.arrays.containers import head, to_list
from fmeasure.core.errors import InputError, option, quoted
from fmeasure.inputs.ids import NO_IDS, id_text
from fmeasure.inputs.names import loose, without_affixes
from fmeasure.inputs.rows import Request
from fmeasure.tables.label_types import as_number
from fmeasure.tables.plan import Field, FirstCells, Plan, ReadOnce

Texts: TypeAlias = Sequence[str]
"""The first cells of a column, spelled alike whether they come from a file or a frame."""

_MOST_COLUMNS = 14
"""A wider table is taken for one of examples."""
_MOST_GROUPS = 100
"""A table of counts has a pair of classes at most this often, if its breakdown was left out."""
_GLANCE = 10
"""So many cells show what kind of column they are from."""
_LOOKS = (200, 2_000, 20_000)
"""So many of the first rows are read in turn, for as long as they leave the matter open."""


def refuse_unused_counts(plan: Plan, request: Request, first_cells: FirstCells, truth: Column) -> None:
    """Refuse a table whose counts would go unused. One with an id lists examples."""
    header, spare = plan.headers[0], plan.spare(0)
    told = request.ids is not None or plan.ids or plan.named.keys() & {"count", "sample_weight"}
    lone_labels = (
        len(plan.headers) == 1 and plan.form == "one_label" and request.has_truth and plan.truth.places
    )
    if told or request.follows_batches or not (lone_labels and spare):
        return
    named = [place for place in header.usual("count") if place in spare and plan.predictions]
    try:
        table, pairs = _first_rows(plan, first_cells, named)
    except ReadOnce:  # All that is known of a stream is how often each pair stands in it.
        times = [] if truth.repeats is None else truth.repeats.tolist()
        suspects = named or (spare if len(set(times)) == 1 else [])
        found = suspects if _are_few(times, len(spare)) else []
    else:
        found = named if _are_few(Counter(pairs).values(), len(spare)) else []
        found += [
            p for p in spare if p in table and _holds_counts(p, table, pairs, scored=not plan.predictions)
        ]
    if found:
        name = header.shown(found[0])
        raise InputError(
            f"{header.name} looks like a table of counts: it has a column {quoted(name)}, and one row for "
            f"each truth and output in each group.\nPass {option('count', name)} if that is how many "
            f"examples a row stands for. If each row is one example, pass {option('ids', NO_IDS)}."
        )


def _first_rows(
    plan: Plan, first_cells: FirstCells, named: Sequence[int]
) -> tuple[Mapping[int, Texts], Sequence[tuple[str, ...]]]:
    """The first rows' other columns, and their truths and outputs. Empty if none may be counts."""
    scored = [place for field in (plan.truth, *(plan.predictions or plan.scores)) for place in field.places]
    others = [place for place in plan.unused(0) if not plan.headers[0].is_index(place)]
    others = others if len(scored) + len(others) <= _MOST_COLUMNS else list(named)
    places = list(dict.fromkeys([*scored, *others]))
    for rows in _LOOKS[-1:] if named else _LOOKS:
        found = dict(zip(places, first_cells(places, rows), strict=True)) if others else {}
        cells = {place: found[place] for place in others if found[place] is not None}
        if not (named or any(_whole_numbers(_texts(column, _GLANCE)) for column in cells.values())):
            return {}, []
        pairs = list(zip(*(_texts(found[place]) for place in scored), strict=True))
        # In a table that is sorted by its classes, the first rows are all alike.
        if len(pairs) < rows or len(list(groupby(pairs))) > 4:
            break
    return {place: _texts(column) for place, column in cells.items()}, pairs


def _are_few(times: Collection[int], spare: int) -> bool:
    """Whether pairs stand equally often, or seldom in a narrow table. Beside a usual name, that is enough."""
    return len(times) > 2 and (min(times) == max(times) or (spare <= 3 and max(times) <= _MOST_GROUPS))


def _texts(column: Container, rows: int | None = None) -> Texts:
    cells = to_list(head(column, rows))
    return [str(cell) if type(cell) is int else id_text(cell) or "" for cell in cells]


def _whole_numbers(texts: Texts) -> list[int] | None:
    """The numbers of a column that could hold counts. An empty cell may be a count of 0."""
    if not any(texts) or not all(text.isdecimal() and len(text) < 19 for text in texts if text):
        return None
    return [int(text or 0) for text in texts]


def _holds_counts(
    place: int, table: Mapping[int, Texts], pairs: Sequence[tuple[str, ...]], *, scored: bool
) -> bool:
    """Whether a column holds the counts of the rows, which have these `pairs` of a truth and outputs."""
    counts = _whole_numbers(table[place])
    if counts is None or max(counts) < 2 or counts in ([*range(len(counts))], [*range(1, len(counts) + 1)]):
        return False
    # Fractions, such as a share of the total, are no breakdown. Other whole numbers may be one, or be sums.
    others = [texts for other, texts in table.items() if other != place and not _are_fractions(texts)]
    words = [texts for texts in others if _whole_numbers(texts) is None]
    choices = [words, others, *([*words, texts] for texts in others if texts not in words)]
    return any(_is_cross_table(pairs, breakdown, counts, scored=scored) for breakdown in choices)


def _are_fractions(texts: Texts) -> bool:
    numbers = [as_number(text.removesuffix("%")) for text in texts[:_GLANCE] if text]
    return None not in numbers and any(isinstance(number, float) for number in numbers)


def _is_cross_table(
    pairs: Sequence[tuple[str, ...]], breakdown: Sequence[Texts], counts: Sequence[int], *, scored: bool
) -> bool:
    """Whether each pair stands once in each group of a breakdown, where examples would have repeated it."""
    groups = list(zip(*breakdown, strict=True)) or [()] * len(pairs)
    if len(set(zip(groups, pairs, strict=True))) < len(pairs):
        return False
    # Siblings share a truth and differ in their prediction, or share a score and differ in their truth.
    lines = {(group, pair[1:] if scored else pair[0]) for group, pair in zip(groups, pairs, strict=True)}
    siblings = len(pairs) - len(lines)
    if not siblings:
        return False
    ((commonest, _),) = Counter(pair[0] for pair in pairs).most_common(1)
    wrong = [pair[0] != commonest if scored else len(set(map(str.casefold, pair))) > 1 for pair in pairs]
    if 2 * siblings < sum(wrong) or all(wrong):
        return False
    if siblings > 1:
        return True
    # Three examples often have this shape, so their numbers must also look like counts: few on the errors.
    errors, hits = (
        [n for n, own in zip(counts, wrong, strict=True) if own == side] for side in (True, False)
    )
    return bool(errors) and mean(hits) >= 3 * mean(errors)


def has_confusion_layout(plan: Plan, classes: Callable[[Field], Sequence[object]]) -> bool:
    """Whether the first column of a lone table lists the classes that the other columns are named after."""
    header = plan.headers[0]
    if (
        len(plan.headers) > 1
        or plan.form != "one_label"
        or header.numbered
        or not 2 < len(header.columns) < 2000
    ):
        return False
    down = [str(id_text(value)) for value in classes(Field(0, (0,), "label"))]
    across = [str(id_text(name)) for name in header.columns[1:]]
    return len(down) == len(across) and _stems(down) == _stems(across)


def _stems(names: Sequence[str]) -> set[str]:
    return set(map(loose, without_affixes(names)))


def confusion_matrix_refusal(plan: Plan) -> InputError:
    """Which way a matrix runs is not guessed, since that would swap precision and recall."""
    return InputError(
        f"{plan.headers[0].name} looks like a confusion matrix, with a row and a column for each class.\n"
        "To score one, write a row for each cell under the header true,pred,count, and pass "
        f"{option('count', 'count')}. Use the counts, not shares. If the rows are examples with a score for "
        f"each class, name those columns with {option('y_score')}."
    )
