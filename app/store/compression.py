"""Compressing what is stored. Zstandard unpacks a result in microseconds, so reads stay cheap."""

import threading

import zstandard


class _Contexts(threading.local):
    """Making one takes longer than using it on a result, and threads cannot share them."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def compress(content: bytes) -> bytes:
    return _contexts.compressor.compress(content) if content else b""


def decompress(stored: bytes) -> bytes:
    return _contexts.decompressor.decompress(stored) if stored else b""
