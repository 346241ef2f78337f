"""The JSON document of a command, with its lists of objects as tables."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, cast

if TYPE_CHECKING:
    import pandas
    from typing_extensions import TypeVar

    # The default allows a bare `Result` annotation. typing.TypeVar accepts one only from Python 3.13.
    Document_co = TypeVar("Document_co", covariant=True, default=Mapping[str, Any])
else:
    from typing import TypeVar

    Document_co = TypeVar("Document_co", covariant=True)

# Lists that are expanded to one row per item, outermost first, and the column for an item's name.
_NESTED_TABLES = ("points", "runs", "fabrics", "rows", "jobs")
_NAME_COLUMNS = {"fabrics": "fabric", "jobs": "job"}


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _flatten_record(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            # The swept keys of a point are column names without a prefix.
            yield from _flatten_record(value, prefix if key in ("values", "at") else f"{prefix}{key}.")
        elif not _is_table(value) and not (key in _NESTED_TABLES and value == []):
            yield prefix + key, value


def _expand_records(name: str, records: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for record in records:
        row = {
            _NAME_COLUMNS.get(name, key) if key == "name" else key: value
            for key, value in _flatten_record(record)
        }
        nested_table = next((key for key in _NESTED_TABLES if _is_table(record.get(key))), None)
        if nested_table is None:
            yield row
            continue
        for nested_row in _expand_records(nested_table, record[nested_table]):
            # A value of the nested item takes precedence over that of its parent, unless it is None.
            yield row | {
                key: value for key, value in nested_row.items() if value is not None or key not in row
            }


class Result(dict[str, Any], Generic[Document_co]):
    """The document that `--json` prints, as a dict.

    `ok` is False if the program would exit with status 1, as when an audit finds faults or sweep points fail.
    """

    def __init__(self, document: Mapping[str, Any], table: str | None = None, ok: bool = True) -> None:
        super().__init__(document)
        self._main_table = table
        self.ok = ok

    @property
    def document(self) -> Document_co:
        """This object, typed as the command's TypedDict, so that a type checker knows every key."""
        return cast(Document_co, self)

    @property
    def tables(self) -> list[str]:
        """The table names that records() and to_pandas() accept."""
        return [
            key
            for key, value in self.items()
            if _is_table(value) or (key == self._main_table and value == [])
        ]

    def records(self, table: str | None = None) -> list[dict[str, Any]]:
        """Return one flat dict per row of `table`, by default the main table.

        Nested keys are dotted. Points, fabrics and jobs are expanded to one row per job.
        """
        if table is None:
            table = self._main_table if self._main_table in self else next(iter(self.tables), None)
        if table is None:
            return [dict(_flatten_record(self))]
        if table not in self.tables and self.get(table) != []:
            raise KeyError(f"unknown table {table!r}; this result has {', '.join(self.tables) or 'none'}")
        return list(_expand_records(table, self[table]))

    def to_pandas(self, table: str | None = None) -> "pandas.DataFrame":
        """Return records() as a DataFrame."""
        import pandas

        return pandas.DataFrame(self.records(table))
