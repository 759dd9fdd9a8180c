"""How the scores that chose a rule were laid out, so that new ones are read the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from fmeasure.core.decision_rule import ModelScores
from fmeasure.core.errors import InputError, listed, option
from fmeasure.core.types import Floats, Label
from fmeasure.results.schema import CutOptionsJson, ScoreLayoutJson
from fmeasure.tasks.classes.names import as_number
from fmeasure.tasks.classes.score_columns import match_columns, refuse_other_class
from fmeasure.tasks.proposing import ProposingTask, renaming


@dataclass(frozen=True)
class ScoreLayout:
    """What the scores looked like when the rule was chosen, so that new scores can be read the same way.

    Attributes:
        pos_label: The class that is flagged, or None for multiclass and multilabel data.
        logits: Whether the scores were logits.
        classes: All classes of the data.
        scored: The class of each score column.
        headers: The names of the score columns, if they had any.
        items_of: The task, if the scores were those of its items, such as spans, and not of rows.
        cut_options: What it takes to read new items or score columns, such as the new names of classes.
        confidences: Whether each score was the confidence in a predicted label.
    """

    pos_label: Label
    logits: bool
    classes: tuple[Label, ...]
    scored: tuple[Label, ...]
    headers: tuple[str, ...]
    items_of: type[ProposingTask] | None = None
    cut_options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    confidences: bool = False

    def to_dict(self) -> ScoreLayoutJson:
        data: ScoreLayoutJson = {
            "positive": self.pos_label,
            "logits": self.logits,
            "classes": list(self.classes),
            "scored": list(self.scored),
            "headers": list(self.headers),
        }
        if self.cut_options:
            data["cut_options"] = cast("CutOptionsJson", dict(self.cut_options))
        if self.confidences:
            data["confidences"] = True
        return data

    @staticmethod
    def from_dict(data: ScoreLayoutJson) -> "ScoreLayout":
        classes, scored, headers = tuple(data["classes"]), tuple(data["scored"]), tuple(data["headers"])
        positive = [] if data["positive"] is None else [data["positive"]]
        # A layout that contradicts itself would pair new scores with the wrong labels.
        distinct = len(set(scored)) == len(scored) > 0 and len(set(classes)) == len(classes)
        if not (distinct and set(classes) >= {*positive} and len(headers) in (0, len(scored))):
            raise ValueError("its classes, positive class and score columns do not agree")
        return ScoreLayout(
            data["positive"],
            data["logits"],
            classes,
            scored,
            headers,
            cut_options=data.get("cut_options", {}),
            confidences=data.get("confidences", False),
        )

    def require_positive(self, header: object) -> None:
        """Refuse a lone score column that is named after the negative class, by its name or by its id."""
        if self.pos_label is not None:
            rename = {as_number(old): new for old, new in self.cut_options.get("rename", {}).items()}
            refuse_other_class(header, self.classes, self.pos_label, rename)

    def require_rows(self) -> None:
        """Refuse a rule that was chosen for items, where there is a score in each row to decide."""
        if self.items_of:
            raise InputError(
                f"This rule is for the task {self.items_of.name}, and not for a score in each row. Pass it "
                f"as {option('threshold')} to a report, or in Python pass only the output to point.apply."
            )

    def read(self, scores: Floats, headers: tuple[Label, ...] | None, *, one_label: bool) -> ModelScores:
        """Return new scores with the class of each of their columns."""
        if self.confidences and scores.shape[1] == 1:
            rest = "0" if self.logits else "1 minus it"
            raise InputError(
                f"This rule was chosen with {option('scores', 'confidence')}, and a lone score does not say "
                f"which class it is for.\nPass a column for each of {listed(self.classes)}, named after it: "
                f"the confidence for the predicted class, and {rest} for the other."
            )
        binary = self.pos_label is not None
        columns = (self.pos_label,) if binary and scores.shape[1] == 1 else self._columns(scores, headers)
        return ModelScores(
            scores, columns, self.logits, one_label, columns.index(self.pos_label) if binary else 0
        )

    def _columns(self, scores: Floats, headers: tuple[Label, ...] | None) -> tuple[Label, ...]:
        width, classes = scores.shape[1], self.scored if self.pos_label is None else self.classes
        if width != len(classes):
            vector = "" if self.pos_label is None else "one score a row, or "
            raise InputError(
                f"y_score has shape {scores.shape}. This operating point takes {vector}a column for each of "
                f"{listed(classes)}."
            )
        if width == len(self.scored):
            named = dict(zip(self.headers, self.scored, strict=False))
            if headers is None:
                return self.scored
            if set(map(str, headers)) == set(named):
                return tuple(named[str(header)] for header in headers)
            if not named.keys().isdisjoint(map(str, headers)):
                raise InputError(
                    f"The score columns {listed(headers)} cannot be matched with those that chose the "
                    f"threshold: {listed(named)}."
                )
        return match_columns(headers, width, classes, renaming(self.cut_options))
