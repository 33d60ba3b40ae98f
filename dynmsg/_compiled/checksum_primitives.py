"""The CRC-32C of a range of bytes.

For a short range, compiled code works it out in less time than a call to the library takes.
"""

from __future__ import annotations

from google_crc32c import value


def crc32c(data: bytes, start: int, stop: int) -> int:
    crc: int = value(data[start:stop])
    return crc
