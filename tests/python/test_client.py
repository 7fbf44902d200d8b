"""Names, batches of files, registration and failures."""

import errno
import gc
import os
import weakref
from pathlib import Path

import numpy as np
import pytest

import keyhole


def test_names(server, client):
    odd = os.fsdecode(b"caf\xe9 ?%")
    client.makedirs("a/b")
    client.makedirs("a/b", exist_ok=True)
    client.mkdir(Path("a/c"))
    client.open("a/file", "wb").close()
    client.rename("a/file", f"a/{odd}")
    (server.export / "a/link").symlink_to("b")
    assert sorted(client.listdir("a")) == sorted(os.listdir(server.export / "a")) == ["b", "c", odd, "link"]
    assert {entry.path: (entry.is_dir(), entry.is_file(), entry.is_symlink()) for entry in client.scandir("a")} == {
        "a/b": (True, False, False), "a/c": (True, False, False), f"a/{odd}": (False, True, False),
        "a/link": (False, False, True)}
    client.unlink(f"a/{odd}")
    client.rmdir(server.export / "a/c")
    assert sorted(os.listdir(server.export / "a")) == ["b", "link"]


def test_stat_agrees_with_the_system(server, client, data):
    ours, theirs = client.stat("data"), os.stat(server.export / "data")
    for field in "mode ino nlink uid gid size blocks mtime mtime_ns ctime_ns".split():
        assert getattr(ours, f"st_{field}") == getattr(theirs, f"st_{field}"), field


def test_the_umask_applies(server, client):
    before = os.umask(0o027)
    try:
        client.mkdir("folder")
        client.open("file", "xb").close()
    finally:
        os.umask(before)
    assert [(server.export / name).stat().st_mode & 0o777 for name in ("folder", "file")] == [0o750, 0o640]


def test_failures_have_their_class_and_their_path(client, data):
    client.makedirs("full/inside")
    for action, path, kind, number in [
        (client.open, "absent", FileNotFoundError, errno.ENOENT),
        (client.open, "full", IsADirectoryError, errno.EISDIR),
        (lambda path: client.open(path, "xb"), "data", FileExistsError, errno.EEXIST),
        (client.stat, "data/below", NotADirectoryError, errno.ENOTDIR),
        (client.stat, "..", OSError, errno.EXDEV),
        (client.listdir, "data", NotADirectoryError, errno.ENOTDIR),
        (client.mkdir, "full", FileExistsError, errno.EEXIST),
        (client.makedirs, "full", FileExistsError, errno.EEXIST),
        (lambda path: client.makedirs(path, exist_ok=True), "data", FileExistsError, errno.EEXIST),
        (lambda path: client.open(path, "wb"), "data/", NotADirectoryError, errno.ENOTDIR),
        (lambda path: client.open(path, "wb"), "absent/", IsADirectoryError, errno.EISDIR),
        (lambda path: client.open(path, "xb"), "absent/", IsADirectoryError, errno.EISDIR),
        (lambda path: client.read_files([path]), "data/", NotADirectoryError, errno.ENOTDIR),
        (client.stat, "data/", NotADirectoryError, errno.ENOTDIR),
        (client.rmdir, "full", OSError, errno.ENOTEMPTY),
        (client.unlink, "full", IsADirectoryError, errno.EISDIR),
    ]:
        with pytest.raises(kind) as raised:
            action(path)
        assert (raised.value.errno, raised.value.filename) == (number, path)
    with pytest.raises(FileNotFoundError, match="'absent' -> 'other'"):
        client.rename("absent", "other")
    with pytest.raises(ValueError):
        client.unlink("data\0more")


def test_settings_reach_the_connection(server):
    with keyhole.Client(server.url(), registration="bounce", options="credits=4") as client:
        assert (client.statistics()["registration"], client.statistics()["vers"]) == ("bounce", server.version)
    with pytest.raises(OSError, match="strict"):
        keyhole.Client(server.url(), registration="allphysical", safety="strict")
    with pytest.raises(OSError, match="nonsense"):
        keyhole.Client(server.url(), options="nonsense")


@pytest.mark.parametrize("strategy", ["bounce", "physical", "mw", "mw-async", "fmr", "frwr", "allphysical"])
def test_every_strategy(server, data, strategy):
    client = keyhole.Client(server.url(), registration=strategy, safety="none")
    with client, client.open("copy", "w+b") as file:
        array = np.zeros(len(data), np.uint8)
        file.write(client.read_files(["data"])[0])
        client.register(array)
        assert file.pread_into(array, 0) == len(data) and array.tobytes() == data


def test_read_files(client, small_files):
    paths = [*small_files, "1/1"]
    assert client.read_files(iter(paths)) == [small_files[path] for path in paths]
    parts = [slice(5, 9), slice(-3, None), slice(10**6, None), slice(9, 5)]
    assert client.read_files(["1/7"] * 4, parts) == [small_files["1/7"][part] for part in parts]
    assert client.read_files([]) == []


def test_read_files_gives_each_path_its_own_failure(client, small_files):
    paths = ["1/absent", "1/1", "absent/1", "2", "1/1/1"]
    results = client.read_files(paths, return_exceptions=True)
    assert list(map(type, results)) == [
        FileNotFoundError, bytes, FileNotFoundError, IsADirectoryError, NotADirectoryError]
    assert (results[1], results[2].filename) == (small_files["1/1"], "absent/1")
    with pytest.raises(FileNotFoundError, match="1/absent"):
        client.read_files(paths)


def test_a_registered_buffer_is_held_until_it_is_unregistered(client, data):
    buffer = bytearray(1 << 20)
    with client.register(buffer):
        assert client.open("data").readinto(buffer) == len(buffer) and data.startswith(buffer)
        with pytest.raises(BufferError):
            buffer.clear()
        with pytest.raises(FileExistsError):
            client.register(memoryview(buffer)[1:])
    client.register(buffer).close()
    buffer.clear()

    array = np.zeros(4096)
    client.register(array)
    alive = weakref.ref(array)
    del array
    gc.collect()
    assert alive() is not None
    client.close()
    assert alive() is None


def test_closing_the_client_ends_its_files(server, client, data):
    reader, writer = client.open("data"), client.open("new", "wb")
    writer.write(b"kept")
    client.close()
    assert not writer.closed and (server.export / "new").read_bytes() == b"kept"
    for action in reader.read, client.listdir, lambda: writer.write(b"late"):
        with pytest.raises(OSError) as raised:
            action()
        assert raised.value.errno == errno.EBADF


def test_the_server_tells_two_users_apart(server):
    server.export.chmod(0o777)
    # Only a server that runs as root can act for others.
    mine, other = (1001, 1002) if os.geteuid() == 0 else (os.geteuid(), os.geteuid() + 1)
    with keyhole.Client(server.url(), options=f"uid={mine}") as owner:
        with owner.open("private", "wb", permissions=0o600) as file:
            file.write(b"secret")
        assert owner.stat("private").st_uid == mine
        assert owner.read_files(["private"]) == [b"secret"]
    with keyhole.Client(server.url(), options=f"uid={other}") as stranger, pytest.raises(PermissionError):
        stranger.read_files(["private"])
