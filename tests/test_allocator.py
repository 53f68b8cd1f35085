import platform
import subprocess
import sys

import pytest

from tests.servers import ROOT

# A block that stays after each freed one keeps the allocator from giving that back by itself.
PROGRAM = """
import time, psutil
from app import allocator

allocator.RELEASE_SECONDS = 0.01
with allocator.releasing_memory(arenas=2):
    pairs = [(b"x" * size, b"y" * (size // 100)) for size in [100_000] * 500]
    before = psutil.Process().memory_info().rss
    kept = [small for _, small in pairs]
    del pairs
    while psutil.Process().memory_info().rss > before - 30_000_000:
        time.sleep(0.01)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It needs glibc")
def test_memory_that_was_freed_amid_other_blocks_goes_back_to_the_system():
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=ROOT, check=True, timeout=60)
