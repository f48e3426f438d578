import errno

import pytest
from numba.core import caching

from numeric.cpu import compiler


def double(value):
    return 2 * value


@pytest.mark.parametrize(
    ("owner", "method"), [(caching._CacheLocator, "ensure_cache_path"), (caching.IndexDataCacheFile, "save")]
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
        monkeypatch.setattr(compiler, "_fingerprint", lambda folder, value=fingerprint: value)
        kernel = compiler.kernel(double)
        kernel(2)
        hits.append(bool(kernel.stats.cache_hits))
    assert hits == [False, True, False]
