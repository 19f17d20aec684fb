import errno
import os

import pytest

from checkers_env.support.files import replace_file


def test_a_file_is_replaced_from_itself_through_a_link_and_keeps_its_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    replace_file(real, b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    replace_file(link, (real.read_bytes() for _ in range(2)))
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"oldold", 0o640)
    assert link.is_symlink()
    assert sorted(os.listdir(tmp_path)) == ["link", "real"]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), FileNotFoundError(2, "gone", "source")])
def test_a_failure_of_the_content_passes_unchanged_and_nothing_is_lost(tmp_path, failure):
    def content():
        yield b"new"
        raise failure

    (path := tmp_path / "file").write_bytes(b"old")
    with pytest.raises(type(failure)) as raised:
        replace_file(path, content())
    assert raised.value is failure
    assert (os.listdir(tmp_path), path.read_bytes()) == (["file"], b"old")


def test_errors_name_the_path(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    codes = {"file": errno.ENOSPC, "absent/file": errno.ENOENT, ".": errno.EISDIR}
    for name, code in codes.items():
        with pytest.raises(OSError, match=os.strerror(code)) as raised:
            replace_file(tmp_path / name, b"new")
        assert raised.value.filename == str(tmp_path / name)
    assert not os.listdir(tmp_path)
