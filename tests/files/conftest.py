import pytest

from unitless.files import ReadOptions, delimited, open_table


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    """Text or a path, as ({column: values}, notes)."""

    def load(content, use=None, spelling=None, target=None, **options):
        path = save(content) if isinstance(content, str | bytes) else content
        with open_table(path, ReadOptions(**options), spelling=spelling, target=target) as table:
            table.use(use or table.columns)
            batches = table.run(lambda: list(table.batches()))
            assert all(batch.schema == table.schema for batch in batches)
            found = {name: [v for batch in batches for v in batch[name]] for name in table.schema}
            return found, table.notes

    return load


@pytest.fixture
def read(load):
    return lambda *args, **options: load(*args, **options)[0]


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a few hundred rows are a long file."""
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 700)
    monkeypatch.setattr(delimited, "_SAMPLE_SIZE", 100)
