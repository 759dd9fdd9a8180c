"""The embedded engine that reads files, and the scratch folder that lives as long as it does."""

import errno
import glob
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cached_property
from io import TextIOWrapper
from itertools import count
from typing import IO, TYPE_CHECKING, Any, TypeVar

import numpy as np

from fmeasure.core.coded import Coded
from fmeasure.core.errors import InputError, quoted
from fmeasure.core.types import Array
from fmeasure.kernels.runtime import thread_count

if TYPE_CHECKING:
    import duckdb

Result = TypeVar("Result")

_MB_PER_THREAD = 400
"""What DuckDB may hold before it spills to the scratch folder, unless its own default is less."""

_FEW_VALUES = 4
"""A search through so few texts is quicker than a look-up by hash."""

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class TemporaryFolderFull(OSError):
    """A copy could not be written, through no fault of the file that was being read."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"The temporary folder {quoted(tempfile.gettempdir(), 300)} has no room for working files: "
            f"{reason}.\nFree some space there, or set TMPDIR to another folder."
        )


_PLAIN_TYPES = frozenset(
    {"VARCHAR", "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE"}
)
"""NumPy holds these types without loss."""


class Database:
    """A private DuckDB that downloads nothing, sees no Python variables and keeps rows in their order.

    >>> database = Database()
    >>> table = database.store("SELECT unnest(['b', NULL, 'a']) AS label")
    >>> database.coded(table, "label").tolist()
    ['b', None, 'a']
    """

    def __init__(self) -> None:
        self._folder = tempfile.mkdtemp(prefix="fmeasure-")
        self._serial = count()
        self._frugal, self._default_limit = False, 0
        self.copies: dict[tuple[str, str | None], str] = {}
        """The plain file that stands for each path and encoding, so that a pipe is read once."""
        weakref.finalize(self, _remove, self._folder, os.getpid())

    @cached_property
    def connection(self) -> "duckdb.DuckDBPyConnection":
        import duckdb

        threads = thread_count()
        connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "enable_external_file_cache": False,
                "temp_directory": os.path.join(self._folder, "spill"),
                "threads": threads,
            }
        )
        default = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
        ((self._default_limit,),) = connection.execute(default).fetchall()
        if (limit := _MB_PER_THREAD * max(threads, 2) * 10**6) < self._default_limit:
            connection.execute(f"SET memory_limit = '{limit}B'")
            self._frugal = True
        return connection.execute("SET enable_progress_bar = false")

    def allow_more_memory(self) -> bool:
        """Raise the limit to DuckDB's default, for rows too wide to spill. Say whether it was lower."""
        was_frugal, self._frugal = self._frugal, False
        self.connection.execute(f"SET memory_limit = '{self._default_limit}B'")
        return was_frugal

    @contextmanager
    def new_file(self) -> Iterator[IO[bytes]]:
        """A file to write in the scratch folder. Its `name` is its path."""
        try:
            with open(os.path.join(self._folder, f"copy{next(self._serial)}"), "wb") as file:
                yield file
        except OSError as error:
            if error.errno in _NO_ROOM:
                raise TemporaryFolderFull(str(error.strerror)) from None
            raise

    @contextmanager
    def new_text_file(self) -> Iterator[IO[str]]:
        """As `new_file`, for UTF-8 text whose line ends are left as they are."""
        with self.new_file() as file, TextIOWrapper(file, "utf-8", "surrogateescape", newline="") as text:
            yield text

    def copy(self, stream: IO[Any]) -> str:
        """Write the rest of a stream of bytes or text to the scratch folder, and return the file's path."""
        with self.new_text_file() if isinstance(stream, TextIOWrapper) else self.new_file() as copy:
            shutil.copyfileobj(stream, copy)
        return copy.name

    def view(self, vectors: Mapping[str, Array]) -> str:
        """The name of a table whose columns are some arrays, which are not copied."""
        self.connection.register(name := f"arrays{next(self._serial)}", dict(vectors))
        return name

    def function(self, convert: Callable[[str | None], str | None]) -> str:
        """The name by which SQL can call a function from text to text."""
        from duckdb.func import SPECIAL  # The function may give None.

        name = f"python{next(self._serial)}"
        self.connection.create_function(name, convert, [str], str, null_handling=SPECIAL)
        return name

    def _run(self, query: Callable[["duckdb.DuckDBPyConnection"], Result]) -> Result:
        """DuckDB may not notice Ctrl-C until a query ends, so another thread runs it while this one waits."""
        connection = self.connection
        with ThreadPoolExecutor(1) as pool:
            try:
                running = pool.submit(query, connection)
                # A signal need not wake a waiting thread, as it does not once Polars is imported.
                while not wait([running], timeout=0.05).done:
                    pass
                return running.result()
            except (KeyboardInterrupt, SystemExit):
                connection.interrupt()
                raise

    def _arrays(self, query: str) -> Mapping[str, Array]:
        return self._run(lambda connection: connection.execute(query).fetchnumpy())

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._run(lambda connection: connection.execute(query).fetchall())

    def value(self, query: str) -> object:
        """The first value that a query gives, or None if it gives no row."""
        return next((row[0] for row in self.rows(query)), None)

    def count(self, table: str) -> int:
        return int(self.rows(f"SELECT count(*) FROM {table}")[0][0])

    def store(self, query: "str | duckdb.DuckDBPyRelation") -> str:
        """Run a query into a new table, whose `rowid` numbers its rows from 0, and return its name."""
        name = f"stored{next(self._serial)}"
        if isinstance(query, str):
            self.rows(f"CREATE TABLE {name} AS {query}")
        else:
            self._run(lambda connection: query.create(name))
        return name

    def array(self, table: str, expression: str) -> Array:
        """A number for each row. The expression must give no NULL."""
        return np.asarray(self._arrays(f"SELECT {expression} AS v FROM {table}")["v"])

    def values(self, table: str, column: str) -> list[object]:
        """A column as Python's values. Numbers and text come by way of NumPy, which is far faster."""
        query = f"SELECT {column} AS v FROM {table}"
        if str(self.connection.sql(query).types[0]) in _PLAIN_TYPES:
            return list(self._arrays(query)["v"].tolist())
        return [value for (value,) in self.rows(query)]

    def distinct(self, table: str, column: str) -> str:
        """Store the values of a column once each, as `v` and as `text`, and return the new table's name."""
        both = f"{column} AS v, {column}::VARCHAR AS text"  # 0.0 and -0.0 are one value, but two texts.
        return self.store(f"SELECT DISTINCT {both} FROM {table} WHERE v IS NOT NULL ORDER BY ALL")

    def coded(self, table: str, column: str, distinct: str | None = None) -> Coded:
        """A column of any type, with a Python object for each distinct value only. NULL is None."""
        found = distinct or self.distinct(table, column)
        # A list of floats becomes text, as any other list in a file is.
        values = [json.dumps(v) if type(v) is list else v for v in self.values(found, "v")]
        if not values:
            return Coded(np.zeros(self.count(table), np.uint8), [None])
        text, width = f"{column}::VARCHAR", "UTINYINT" if len(values) < 256 else "INTEGER"
        if len(values) <= _FEW_VALUES:
            texts = ", ".join(
                f"decode(unhex('{own}'))" for (own,) in self.rows(f"SELECT hex(text) FROM {found}")
            )
            code = f"list_position([{texts}], {text}) - 1"
            codes = self.array(table, f"coalesce(({code})::{width}, {len(values)}::{width})")
        else:  # A join gives its rows in any order, so each carries its place.
            cells = f"SELECT (row_number() OVER () - 1)::UINTEGER AS place, {text} AS cell FROM {table}"
            code = f"coalesce({found}.rowid, {len(values)})::{width} AS code"
            pairs = self._arrays(f"SELECT place, {code} FROM ({cells}) LEFT JOIN {found} ON cell = text")
            codes = np.empty(len(pairs["code"]), pairs["code"].dtype)
            codes[pairs["place"]] = pairs["code"]
        return Coded(codes, [*values, None] if codes.max() == len(values) else values)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's copies alone.
        shutil.rmtree(folder, ignore_errors=True)


def literal(text: str) -> str:
    """Text as an SQL string."""
    if "\0" in text or any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError(f"The name {quoted(text)} holds a character that is not text. Rename it.")
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """Text as an SQL column name."""
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: str) -> str:
    """A path for DuckDB's readers, which would take run[1].csv for a pattern and s3:x for an address."""
    return literal(glob.escape(os.path.abspath(path)))
