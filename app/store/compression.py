"""Compressing what is stored. Zstandard unpacks a result in microseconds, so reads stay cheap."""

import zstandard


def compress(content: bytes) -> bytes:
    return zstandard.compress(content, level=1) if content else b""


def decompress(stored: bytes) -> bytes:
    return zstandard.decompress(stored) if stored else b""
