"""Files one below the other, with their columns matched by name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from unitless.files.batch import InputFile, RawBatch, one_ahead
from unitless.files.read import read_cells
from unitless.files.read.delimited import starts_without_quoted_delimiter
from unitless.files.row_index import RowIndex
from unitless.files.sniff.layout import ROW_NAMES
from unitless.files.sniff.screening import RowScreen
from unitless.files.spec import ColumnSpec, ReadSpec
from unitless.names import Names
from unitless.options.reading import ReadOptions
from unitless.spelling import Spelling

Progress = Callable[[float], None]

_EARLY_BYTES, _EARLY_BATCHES = 96 << 20, 24
_WIDE = 200  # columns, from which the work outlasts the parsing, and needs the memory


def _head_start(first: tuple[int, RawBatch]) -> int:
    """The batches to parse during the work on the first, in which a command loads its kernels."""
    if first[1].cells.width > _WIDE:
        return 1
    return min(_EARLY_BYTES // (first[1].nbytes + 1), _EARLY_BATCHES)


class FileSet:
    """A file's rows are screened until they have all been seen once; its spec is then complete."""

    def __init__(
        self,
        inputs: Sequence[InputFile],
        specs: Sequence[ReadSpec],
        options: ReadOptions,
        trained: Spelling,
        progress: Progress | None = None,
    ) -> None:
        self.inputs, self.specs = inputs, list(specs)
        self.options, self.trained, self._progress = options, trained, progress
        self._is_complete = [not spec.is_grid for spec in specs]
        self._as_sniffed, self._rows = specs, RowIndex()
        self.lookups = [Names(spec.names) for spec in specs]
        self.columns, self._names = list(specs[0].names), self.lookups[0]
        for spec in specs[1:]:
            if new := [name for name in spec.names if self._names.position(name) is None]:
                self.columns += new
                self._names = Names(self.columns)
        self.texts = set(map(self.find, (*options.text, *filter(self.has, trained.text))))

    def has(self, name: str) -> bool:
        return self._names.position(self._called(name)) is not None

    def find(self, name: str) -> str:
        return self.columns[self._names.require(self._called(name), self.inputs[0].label)]

    def positions(self, name: str) -> list[int]:
        """Where a column is in each file."""
        each = zip(self.lookups, self.inputs, strict=True)
        return [lookup.require(self._called(name), file.label) for lookup, file in each]

    def is_everywhere(self, name: str) -> bool:
        return all(lookup.position(name) is not None for lookup in self.lookups)

    def is_all_text(self) -> bool:
        """Whether every file has every column, as text."""
        is_text = all(spec.format == "text" for spec in self.specs)
        return is_text and all(map(self.is_everywhere, self.columns))

    def is_one_plain_table(self) -> bool:
        """Whether there are several files, laid out alike, and each starts with no comma in a cell.

        No file's own first rows could then give it another decimal mark than the first file's.
        """
        first = self._as_sniffed[0]
        if len(self.inputs) < 2 or first.delimiter != "," or self.options.decimal == ",":
            return False
        return all(spec == first for spec in self._as_sniffed) and all(
            starts_without_quoted_delimiter(file, first) for file in self.inputs
        )

    def sample(self, index: int) -> Iterator[RawBatch]:
        """One file's rows, in small batches."""
        return self._data(index, {}, sample=True)

    def batches(
        self, columns: Sequence[dict[str, ColumnSpec]] = (), *, keep_text: bool = False
    ) -> Iterator[tuple[int, RawBatch]]:
        """One pass: each batch with its file's index. A file's `columns` may come parsed."""
        every = (
            (index, batch)
            for index in range(len(self.inputs))
            for batch in self._data(index, columns[index] if columns else {}, keep_text=keep_text)
        )
        start = 0
        for index, batch in one_ahead(every, _head_start):
            self._rows.add(start, index, batch.lines)
            start += len(batch)
            yield index, batch
            if self._progress:
                self._progress((index + batch.done) / len(self.inputs))

    def locate(self, row: int) -> str:
        """Where a row is. Unless a pass has come by it, that takes a read."""
        if found := self._rows.find(row):
            return self.inputs[found[0]].at(found[1])
        for index, batch in self.batches():
            if row < len(batch):
                return self.inputs[index].at(batch.lines[row])
            row -= len(batch)
        raise IndexError(row)

    def _data(
        self,
        index: int,
        columns: dict[str, ColumnSpec],
        sample: bool = False,
        keep_text: bool = False,
    ) -> Iterator[RawBatch]:
        file, spec = self.inputs[index], self.specs[index]
        asked = replace(spec, columns=columns, keep_text=keep_text)
        batches = read_cells(file, asked, sample=sample)
        if self._is_complete[index]:
            yield from batches
            return
        screen = RowScreen(file, spec, self.options, self.trained)
        yield from screen.data(batches)
        if not self._is_complete[index]:
            self.specs[index], self._is_complete[index] = screen.spec, True
            file.notes += screen.notes.values()

    def _called(self, name: str) -> str:
        """A column of row names also answers to what its file calls it."""
        is_renamed = ROW_NAMES.fullmatch(name) and self._names.position(name) is None
        return "index" if is_renamed and self.columns[0] == "index" else name
