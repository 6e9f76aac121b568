"""Output files never destroy what was there, and leave nothing behind."""

import os
import signal
import subprocess
import sys

import pytest

from pointproc.utils.files import whole_file

WRITE = """
import os, sys
from pointproc.utils.files import whole_file
with whole_file(sys.argv[1]) as file:
    file.write(b"new")
"""


def test_a_stream_is_appended_to(tmp_path):
    path = tmp_path / "all.csv"
    path.write_text("old ")
    with path.open("a") as stream:
        subprocess.run([sys.executable, "-c", WRITE, "/dev/stdout"], stdout=stream, check=True)
        with whole_file(f"/dev/fd/{stream.fileno()}") as file:
            file.write(b" again")
    assert path.read_text() == "old new again"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_process_that_is_ended_leaves_the_old_file_and_no_draft(tmp_path, number):
    (tmp_path / "out").write_text("old")
    script = f"import signal; signal.signal({number}, signal.SIG_DFL){WRITE}    os.kill(os.getpid(), {number})"
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "out"], check=False).returncode == -number
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_the_content_is_on_the_disk_before_it_takes_the_name(tmp_path, monkeypatch):
    path, seen = tmp_path / "out", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: seen.append((os.fstat(descriptor).st_size, path.exists())))
    with whole_file(path) as file:
        file.write(b"new")
    assert seen == [(3, False)]


def test_a_write_protected_file_is_kept(tmp_path, monkeypatch):
    path = tmp_path / "kept"
    path.write_text("old")
    monkeypatch.setattr(os, "access", lambda *_, **__: False)  # as for a user who is not root
    with pytest.raises(PermissionError, match="kept"), whole_file(path) as file:
        file.write(b"new")
    assert path.read_text() == "old"


def test_a_full_disk_names_the_output(tmp_path):
    with pytest.raises(OSError, match=r"No space.*out\.csv"), whole_file(tmp_path / "out.csv"):
        raise OSError(28, "No space left on device")
    assert not list(tmp_path.iterdir())
