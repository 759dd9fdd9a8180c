"""What a reader is told of the rows that are wanted, where a format can hold them in several ways."""

from dataclasses import dataclass

from fmeasure.inputs.names import is_usual, loose, role_in_name
from fmeasure.inputs.rows import Form


@dataclass(frozen=True)
class Expectation:
    """What is known of a table before it is opened.

    Attributes:
        form: What the truth and a prediction hold for each row; None if the rows are not the examples.
        names: The columns and nested paths that the user has named.
        joined: Whether the table is one of several, and so may hold nothing but ids and labels.
    """

    form: Form | None = None
    names: tuple[str, ...] = ()
    joined: bool = False

    def is_named(self, key: str) -> bool:
        """Whether the user has named a column, or a path into it."""
        return any(f"{loose(name)}.".startswith(f"{loose(key)}.") for name in self.names)

    def is_wanted(self, key: str) -> bool:
        """Whether a column is named, or has a name by which it would be recognised."""
        usual = any(is_usual(key, role) for role in ("y_true", "y_pred", "y_score"))
        return usual or self.is_named(key) or role_in_name(key) is not None
