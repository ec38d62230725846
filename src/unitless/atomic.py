"""Write a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a file that takes the name `path` only once the block has ended without error."""
    given = Path(path)
    if given.exists() and not given.is_file():
        with given.open("wb") as stream:  # a pipe or device can't be replaced by renaming
            yield stream
        return
    target = given.resolve()
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(given)
        raise
    finally:
        draft.unlink(missing_ok=True)
