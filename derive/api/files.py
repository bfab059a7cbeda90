"""Problem files, and output files that are never left half written."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from derive.errors import InputError, about
from derive.model import limits

FilePath = str | os.PathLike[str]


def read_toml(path: FilePath) -> dict[str, Any]:
    """A file's table, with every digit of its numbers."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file, about(str(path)):
            text = file.read(limits.FILE_SIZE + 1)
            limits.within(limits.FILE_SIZE, len(text), "the number of characters")
        return tomllib.loads(text, parse_float=Decimal)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except InputError:
        raise
    except (ValueError, RecursionError, ArithmeticError) as error:
        raise InputError(
            f"{path}: {error}. In TOML, a formula or a fraction goes in straight quotes, a "
            "decimal takes a point, and a space cannot be a non-breaking one."
        ) from None


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A temporary file that takes the path's place once the block has succeeded."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: it is not a regular file. Name one to write to.")
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".spo-") as folder:
            yield Path(folder, target.name)
            os.replace(Path(folder, target.name), target)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def write(path: FilePath, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, "utf-8")
