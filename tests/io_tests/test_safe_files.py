import errno
import os

import pytest

from vdn.errors import VdnError
from vdn.support.files import atomic_write, check_outputs, read_bytes


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    return tmp_path / "old"


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError(errno.ENOSPC, "No space"), VdnError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(old, failure, raised):
    with pytest.raises(raised), atomic_write(old) as file:
        file.write(b"new")
        file.flush()
        assert old.read_bytes() == b"old"  # as a kill would leave it
        raise failure
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"old"]


def test_links_and_permissions_survive(old):
    old.chmod(0o600)
    (link := old.with_name("link")).symlink_to(old)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (old.read_bytes(), old.stat().st_mode & 0o777) == (b"new", 0o600)


def test_an_input_is_known_under_any_name(old):
    old.with_name("soft").symlink_to(old)
    os.link(old, old.with_name("hard"))
    for name in ("old", "soft", "hard", "absent/../old"):
        with pytest.raises(VdnError, match="also an input"):
            check_outputs([old.parent / name], [old])
    check_outputs([old.parent / "new" / "file"], [old])


def test_impossible_outputs_are_refused_before_the_work(old):
    for output, cause in ((old.parent, "is a folder"), (old / "file", "not a folder")):
        with pytest.raises(VdnError, match=cause):
            check_outputs([output], [])


def test_reading_stops_at_the_limit(old):
    assert read_bytes(old, 3, VdnError) == b"old"
    with pytest.raises(VdnError, match="old: .*limit"):
        read_bytes(old, 2, VdnError)
