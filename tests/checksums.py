"""TFRecord's checksum, written apart from dynmsg's, for tests that make records by hand."""

from google_crc32c import value as crc32c


def checked(data):
    """Return the bytes with their masked CRC-32C after them."""
    crc = crc32c(data)
    return data + (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")
