"""The contents of one numpy array at one moment: a copy, a checksum, or the array itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

COPY_BYTES = 256 * 2**20
"""The most that one call copies."""

_CHUNK_BYTES = 2**20


@dataclass
class Room:
    """What a snapshot may still spend."""

    bytes: int
    checksums: bool
    """Whether an array that does not fit is read, so that an edit to it is at least noticed."""
    words: frozenset[str] = frozenset()
    """Columns with these names are copied first."""

    def take(self, size: int) -> bool:
        fits = size <= self.bytes
        self.bytes -= size if fits else 0
        return fits


class Buffer:
    """With no `room` it reads the live array, so it holds only until that is next written to."""

    def __init__(self, array: Any, room: Room | None) -> None:
        self.array = array
        self.layout = (array.shape, array.dtype)
        self._values = array
        self._checksum: int | None = None
        if room is None:
            return
        if room.take(array.nbytes):
            self._values = array.copy(order="K")
        elif room.checksums:
            self.seal()
        else:
            self._values = None

    @property
    def copied(self) -> bool:
        return self._values is not None and self._values is not self.array

    @property
    def place(self) -> tuple[Any, ...]:
        return _place(self.array)

    @property
    def known(self) -> bool:
        return self._values is not None or self._checksum is not None

    def seal(self) -> None:
        """Make it outlast later writes, with no copy."""
        if self._values is self.array:
            self._sum()
            self._values = None

    def same(self, other: "Buffer") -> bool:
        if self.layout != other.layout:
            return False
        if not (self.known and other.known):
            return self.place == other.place
        if self._values is None or other._values is None:
            return self._sum() == other._sum()
        if _place(self._values) == _place(other._values):
            return True
        # As bytes, NaN equals NaN, and no code of an object in a cell runs.
        return all(map(bytes.__eq__, _chunks(self._values), _chunks(other._values)))

    def learn_from(self, later: "Buffer") -> None:
        """Take the copy that a later call had room for, if it is of the same contents."""
        if not self.copied and later.copied and self.same(later):
            self._values = later._values

    def recoverable(self) -> bool:
        if self.copied:
            return bool(self.array.dtype == self.layout[1] and self.array.size == self._values.size)
        return self.same(Buffer(self.array, None))

    def restore(self) -> None:
        if self.copied and not self.same(Buffer(self.array, None)):
            if self.array.shape != self._values.shape:
                self.array.resize(self._values.shape, refcheck=False)  # of the same size
            self.array[...] = self._values

    def memory(self) -> dict[int, int]:
        """The bytes that it keeps alive, by their owner's id."""
        owners = [_owner(self.array), *([self._values] if self.copied else [])]
        return {id(each): each.nbytes for each in owners}

    def _sum(self) -> int:
        if self._checksum is None:
            import xxhash

            checksum = xxhash.xxh3_64()
            for chunk in _chunks(self._values):
                checksum.update(chunk)
            self._checksum = checksum.intdigest()
        return self._checksum


def _owner(array: Any) -> Any:
    while hasattr(array.base, "base"):
        array = array.base
    return array


def _place(array: Any) -> tuple[Any, ...]:
    return array.__array_interface__["data"][0], array.strides


def _chunks(array: Any) -> Iterator[bytes]:
    array = array.reshape(1) if array.ndim == 0 else array
    rows = max(1, _CHUNK_BYTES * len(array) // max(1, array.nbytes))
    for start in range(0, len(array), rows):
        chunk = array[start : start + rows]
        # The bytes of numpy's variable-width strings only say where the text is.
        yield ascii(chunk.tolist()).encode() if array.dtype.kind == "T" else chunk.tobytes()
