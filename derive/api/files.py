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
        with about(str(path)):
            limits.within(limits.FILE_SIZE, Path(path).stat().st_size, "the size in bytes")
        return tomllib.loads(Path(path).read_text("utf-8-sig"), parse_float=Decimal)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except InputError:
        raise
    except (ValueError, RecursionError, ArithmeticError) as error:
        raise InputError(
            f"{path}: {error}. In TOML, a formula or a fraction goes in straight quotes, and a "
            "decimal takes a point."
        ) from None


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A temporary file that takes the path's place once the block has succeeded."""
    target = Path(path).resolve()
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".spo-") as folder:
            yield Path(folder, target.name)
            os.replace(Path(folder, target.name), target)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def write(path: FilePath, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, "utf-8")
