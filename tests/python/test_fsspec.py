"""nfs:// through fsspec."""

import gzip
import os
import pickle
import shutil
import subprocess
import sys
import zipfile

import fsspec
import pytest


@pytest.fixture(autouse=True)
def fs(server):
    fs = fsspec.core.url_to_fs(server.url())[0]
    yield fs
    # By version 4, a client that outlives its server waits a second to say goodbye.
    for each in list(fs._cache.values()):
        for client in each._clients.values():
            client.close()
    fs.clear_instance_cache()


def test_neither_package_needs_an_import_of_the_other(server, data):
    for program in ["import fsspec, sys; assert fsspec.open(sys.argv[1]).open().size == 3_000_001",
                    "import keyhole, sys; assert not {'fsspec', 'numpy'} & set(sys.modules)"]:
        subprocess.run([sys.executable, "-c", program, server.url("data")], check=True)


def test_open(server):
    for mode, line in ("wt", "one\n"), ("at", "two\n"):
        with fsspec.open(server.url("new/a%20b%3F.gz"), mode, compression="gzip", registration="bounce") as file:
            file.write(line)
    assert gzip.decompress((server.export / "new/a b?.gz").read_bytes()) == b"one\ntwo\n"
    with fsspec.open_files(server.url("new/*.gz"), "rt", compression="infer") as files:
        assert [list(file) for file in files] == [["one\n", "two\n"]]


def test_a_chained_url(server):
    with zipfile.ZipFile(server.export / "all.zip", "w") as archive:
        archive.writestr("inside", "packed")
    with fsspec.open(f"zip://inside::{server.url('all.zip')}") as file:
        assert file.read() == b"packed"


def test_listing(server, fs, small_files):
    top = server.export
    assert fs.ls(top, detail=False) == [f"{top}/{number}" for number in range(3)]
    assert [(entry["type"], entry["size"]) for entry in fs.ls(f"{top}/1/1")] == [("file", 67)]
    assert fs.find(top) == sorted(f"{top}/{path}" for path in small_files)
    assert fs.glob(f"{top}/*/29?") == sorted(f"{top}/{number % 3}/{number}" for number in range(290, 300))
    assert fs.isdir(top) and not fs.exists(f"{top}/absent")


def test_cat(server, fs, data, small_files):
    path, absent = f"{server.export}/data", f"{server.export}/absent"
    assert fs.cat(path) == data and fs.cat_file(path, -9, -2) == data[-9:-2] and fs.tail(path, 3) == data[-3:]
    assert fs.cat(f"{server.export}/1/*") == {
        f"{server.export}/{name}": content for name, content in small_files.items() if name.startswith("1/")}
    first, failure, last = fs.cat_ranges([path, absent, path], [1, 0, 2_000_000], [5, 1, None])
    assert (first, type(failure), last) == (data[1:5], FileNotFoundError, data[2_000_000:])
    assert fs.cat([path, absent], on_error="omit") == {path: data}
    with pytest.raises(FileNotFoundError):
        fs.cat([path, absent])


def test_changes(server, fs, data, tmp_path):
    top = server.export
    fs.mkdir(f"{top}/a/b")
    fs.cp(f"{top}/data", f"{top}/a/b/copy")
    with pytest.raises(shutil.SameFileError):
        fs.cp_file(f"{top}/data", f"{top}/a/../data")
    inode = (top / "a/b/copy").stat().st_ino
    fs.mv(f"{top}/a", f"{top}/c", recursive=True)
    assert (top / "c/b/copy").stat().st_ino == inode
    fs.get(f"{top}/c/b/copy", str(tmp_path / "local"))
    fs.put(str(tmp_path / "local"), f"{top}/back")
    assert (top / "back").read_bytes() == data
    with pytest.raises(IsADirectoryError):
        fs.rm(f"{top}/c")
    fs.rm([f"{top}/c", f"{top}/back"], recursive=True)
    assert os.listdir(top) == ["data"]


def test_rm_does_not_follow_a_link(server, fs, small_files):
    (server.export / "link").symlink_to("0")
    (server.export / "1/link").symlink_to("../0")
    fs.rm([f"{server.export}/link", f"{server.export}/1"], recursive=True)
    assert sorted(os.listdir(server.export)) == ["0", "2"] and len(os.listdir(server.export / "0")) == 100


def make_files(top, names):
    for name in names:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(name)


def origins(top):
    """Where each file that make_files() made is now, and the name that it was made under."""
    return {str(path.relative_to(top)): path.read_text() for path in top.rglob("*") if path.is_file()}


@pytest.mark.parametrize("source, target, expected", [
    ("*", "train/", {"train/1": "1", "train/s/2": "s/2", "train/s/3": "s/3"}),
    ("*", "s", {"s/1": "1", "s/2": "s/2", "s/3": "s/3"}),
    ("**", "all", {"all/1": "1", "all/s/2": "s/2", "all/s/3": "s/3"}),
    ("**[12]", "all", {"all/1": "1", "all/s/2": "s/2", "s/3": "s/3"}),
    ("1*", "10", {"10/1": "1", "s/2": "s/2", "s/3": "s/3"}),
    ("s/*", "", {"1": "1", "2": "s/2", "3": "s/3"}),
    ("s/*", "s", {"1": "1", "s/2": "s/2", "s/3": "s/3"}),
    ("1", "new/", {"new/1": "1", "s/2": "s/2", "s/3": "s/3"}),
    ("1", "s", {"s/1": "1", "s/2": "s/2", "s/3": "s/3"}),
    ("s", "new/", {"1": "1", "new/2": "s/2", "new/3": "s/3"}),
    (["s/2", "s/3"], "new", {"1": "1", "new/2": "s/2", "new/3": "s/3"}),
    (["1", "s/2"], ["4", "5"], {"4": "1", "5": "s/2", "s/3": "s/3"}),
])
def test_a_move_loses_no_file(server, fs, source, target, expected):
    def placed(names):
        return [placed(name) for name in names] if isinstance(names, list) else f"{server.export}/{names}"

    make_files(server.export, ["1", "s/2", "s/3"])
    fs.mv(placed(source), placed(target), recursive=True)
    assert origins(server.export) == expected


def test_a_move_that_is_refused_changes_nothing(server, fs):
    top = server.export
    make_files(top, ["a", "b"])
    with pytest.raises(FileExistsError):
        fs.mv(f"{top}/a", server.url("b").replace("?", "/?"))
    with pytest.raises(ValueError):
        fs.mv([f"{top}/a", f"{top}/b"], [f"{top}/c"])
    with pytest.raises(OSError, match="maxdepth"):
        fs.mv(f"{top}/a", f"{top}/c", maxdepth=1)
    assert origins(top) == {"a": "a", "b": "b"}


def test_two_exports(server, fs, data):
    second, exports = server.folder / "second", server.folder / "exports"
    second.mkdir()
    exports.write_text("".join(f"{each} 127.0.0.1(rw,insecure,no_root_squash)\n" for each in (server.export, second)))
    server.kill()
    server.start("--exports", exports)
    fs.mv(f"{server.export}/data", f"{second}/data")
    assert (second / "data").read_bytes() == data and os.listdir(server.export) == []

    (second / "data").unlink()
    make_files(server.export, ["tree/[1]", "tree/s/2"])
    fs.mv(f"{server.export}/tree", f"{second}/", recursive=True)
    assert origins(second) == {"tree/[1]": "tree/[1]", "tree/s/2": "tree/s/2"} and os.listdir(server.export) == []

    (server.export / "link").symlink_to("nowhere")
    with pytest.raises(OSError, match="another export"):
        fs.mv(f"{server.export}/l*", f"{second}/")
    assert os.listdir(server.export) == ["link"]


def test_pickling(server, fs, data):
    with fs.open(f"{server.export}/data") as file:
        file.read(7)
        assert pickle.loads(pickle.dumps(file)).read() == data[7:]
    assert pickle.loads(pickle.dumps(fs)).size(f"{server.export}/data") == len(data)


def test_a_listing_describes_the_target_of_a_link(server, fs, data):
    top = server.export
    (top / "folder").mkdir()
    (top / "folder/inside").touch()
    for target in "absent", "data", "folder":
        (top / f"to-{target}").symlink_to(target)
    assert [(entry["type"], entry["islink"]) for entry in fs.ls(top)] == [
        ("file", False), ("directory", False), ("link", True), ("file", True), ("directory", True)]
    found = fs.find(top, detail=True)
    assert list(found) == [f"{top}/{name}" for name in ("data", "folder/inside", "to-absent", "to-data")]
    assert found[f"{top}/to-data"]["size"] == len(data)
    assert fs.find(f"{top}/to-folder") == [f"{top}/to-folder/inside"]
