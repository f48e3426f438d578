import errno
import os
import platform
import subprocess
import sys

import pytest
from numba.core import caching

from numeric.backends.cpu import compiler


def double(value):
    return 2 * value


@pytest.mark.parametrize(
    ("owner", "method"), [(caching._CacheLocator, "ensure_cache_path"), (compiler, "atomic_write")]
)
def test_a_cache_that_cannot_be_written_is_no_failure(owner, method, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.EROFS, "read-only file system")

    monkeypatch.setattr(owner, method, refuse)
    assert compiler.kernel(double)(1.5) == 3.0


def test_a_change_to_any_source_outdates_the_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    hits = []
    for fingerprint in (b"old", b"old", b"new"):
        monkeypatch.setattr(compiler, "_fingerprint", lambda value=fingerprint: value)
        kernel = compiler.kernel(double)
        kernel(2)
        hits.append(bool(kernel.stats.cache_hits))
    assert hits == [False, True, False]


def test_a_kernel_is_found_by_its_name_however_its_closure_pickles(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def scaling(name, factor):
        def scale(value):
            return factor * value

        scale.__qualname__ = name
        return compiler.kernel(scale)

    assert (scaling("twice", 2)(5), scaling("thrice", 3)(5)) == (10, 15)
    monkeypatch.setattr(caching, "dumps", lambda closure: b"as another process has it")
    twice, thrice = scaling("twice", 2), scaling("thrice", 3)
    assert (twice(5), thrice(5)) == (10, 15)
    assert twice.stats.cache_hits and thrice.stats.cache_hits


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:1000],
        lambda content: content.replace(b"ELF", b"\0\0\0"),
        lambda content: content[:500] + bytes(len(content) - 500),
    ],
    ids=["empty", "cut short", "machine code", "zeroed"],
)
def test_a_damaged_cache_is_rebuilt(damage, monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    compiler.kernel(double)(2)
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    rebuilt, reused = compiler.kernel(double), compiler.kernel(double)
    assert (rebuilt(2), reused(2)) == (4, 4)
    assert reused.stats.cache_hits


EVERY_HALF = """
import numpy as np, numeric
halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
identity = numeric.fit(np.arange(3e5), np.arange(3e5))
assert identity.params.tolist() == [0, 1]
finite = np.isfinite(halves)
assert (identity.predict(halves)[finite] == halves[finite]).all()
assert not np.isfinite(identity.predict(halves)[~finite]).any()
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="F16C is an x86 extension")
def test_a_processor_without_half_floats_or_fma(tmp_path):
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", EVERY_HALF], env=os.environ | settings, check=True)
