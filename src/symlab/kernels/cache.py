"""Numba's cache of machine code, made to survive damage. Numba itself raises, or runs the damaged code."""

import contextlib
import fcntl
import pickle
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

from .. import loaded

_PATIENCE_SECONDS = 30


class _CheckedFiles(IndexDataCacheFile):
    """zlib's checksum covers the code, and each entry holds its own key in case it has another's file name."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, zlib.compress(self._dump((self._index_name, key, data)), 1))

    def load(self, key: Any) -> Any:
        try:
            if (packed := super().load(key)) is None:
                return None
            name, saved_key, data = pickle.loads(zlib.decompress(packed))
            if (name, saved_key) == (self._index_name, key):
                return data
        except Exception:  # Unpickling can raise anything.
            pass
        with contextlib.suppress(OSError):
            Path(self._index_path).unlink()
        return None


def kernels_were_edited() -> bool:
    """If they were, nothing may be saved: the cache's folder is named for the kernels as they are on disk."""
    return any(Path(path).is_relative_to(Path(__file__).parent) for path in loaded.edited_files())


class CheckedCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Wait while another process compiles this kernel, to find it on disk. Not for ever, since that may hang."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with contextlib.ExitStack() as held:
            with contextlib.suppress(OSError):  # Without locks both compile it, which is harmless.
                file = held.enter_context(Path(self._cache_file._index_path).with_suffix(".lock").open("ab"))
                while time.monotonic() < deadline:
                    with contextlib.suppress(BlockingIOError, PermissionError):
                        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.05)
            yield

    def save_overload(self, signature: Any, data: Any) -> None:
        if kernels_were_edited():
            return
        with contextlib.suppress(Exception):  # A full disk, or an index that could not be repaired, only costs time.
            super().save_overload(signature, data)
