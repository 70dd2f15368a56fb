"""How large a document of YAML or JSON may be, and how to say where one is wrong."""

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value, such as ("nodes", 2, "input", "path")."""

MOST_BYTES = 2_000_000
MOST_LEVELS = 32
MOST_VALUES = 100_000
"""With every YAML alias written out, as for `MOST_BYTES`."""

TOO_DEEP = f"It is nested deeper than the limit of {MOST_LEVELS} levels. Flatten it."
TOO_MANY = (
    f"It holds more than the limit of {MOST_VALUES:,} values or {MOST_BYTES // 10**6} MB, with "
    "any YAML aliases written out. Pass large data in the trigger, or by its path."
)


class Unreadable(Exception):
    """Nothing more can be said of the file until this is mended."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line
