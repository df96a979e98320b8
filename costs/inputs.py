"""Reading the files that EDA tools write, which are often large and often gzipped."""

import gzip
import os
import zlib
from pathlib import Path

from decima8.host.errors import Decima8Error

MAX_BYTES = 1 << 29


def read_unzipped(path: str | os.PathLike[str], refusal: type[Decima8Error], limit: int = MAX_BYTES) -> bytes:
    """Return a file's bytes, decompressed if it is gzip. Anything wrong raises `refusal`."""
    too_large = refusal(f"{path}: larger than the limit of {limit:,} bytes")
    try:
        with Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise too_large
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            data = stream.read(limit + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise refusal(f"{path}: damaged gzip data: {error}") from None
    except OSError as error:
        raise refusal(f"{path}: {error.strerror}") from None
    if len(data) > limit:
        raise too_large
    return data
