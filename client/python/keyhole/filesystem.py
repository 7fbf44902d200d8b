"""nfs:// for fsspec."""

from __future__ import annotations

import contextlib
import errno
import functools
import io
import os
import posixpath
import re
import shutil
import stat
from collections.abc import Iterator
from datetime import datetime, timezone
from glob import has_magic
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

from fsspec import AbstractFileSystem
from fsspec.utils import stringify_path

from ._client import Client
from ._file import File
from ._stat import Entry

_URL = re.compile(r"nfs://(?P<host>\[[^]]*]|[^:/?]*)(:(?P<port>\d+))?(?P<path>/[^?]*)?(\?(?P<query>.*))?", re.DOTALL)
_TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "link"}
# Small, so that a read after a seek fetches little that is not wanted. Larger reads bypass the buffer.
_READ_BUFFER = 128 * 1024
_WRITE_BUFFER = 4 * 1024 * 1024


class NFSFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """The exports of one server, by their absolute paths there.

    `query` is what follows a URL's question mark. The other arguments are as for keyhole.Client.
    """

    protocol = "nfs"
    root_marker = "/"

    def __init__(self, host: str, port: int | None = None, query: str = "", *, registration: str | None = None,
                 safety: str | None = None, options: str = "", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._server = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
        self._query = query and f"?{query}"
        self._settings: dict[str, Any] = {"registration": registration, "safety": safety, "options": options}
        self._clients: dict[str, Client] = {}  # by the path of the export, with a slash at its end

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        return "/" + _path_in(path).strip("/")

    @staticmethod
    def _get_kwargs_from_urls(path: str) -> dict[str, Any]:
        if not (url := _URL.fullmatch(path)):
            return {}
        found = {"host": url["host"].strip("[]"), "port": url["port"] and int(url["port"]), "query": url["query"]}
        return {name: value for name, value in found.items() if value}

    def unstrip_protocol(self, name: str) -> str:
        return f"nfs://{self._server}{quote(os.fsencode(self._strip_protocol(name)))}{self._query}"

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        client, path = self._locate(path)
        return _describe(path, client.stat(path))

    def ls(self, path: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        client, path = self._locate(path)
        try:
            entries = [_describe_entry(client, entry) for entry in client.scandir(path)]
        except NotADirectoryError:
            entries = [self.info(path)]
        entries.sort(key=lambda entry: str(entry["name"]))
        kwargs.get("_links", set()).update(entry["name"] for entry in entries if entry.get("islink"))
        return entries if detail else [entry["name"] for entry in entries]

    def walk(self, path: str, *args: Any, **kwargs: Any) -> Iterator[Any]:
        # The inherited method passes `kwargs` to ls(), and comes back here for each folder, even if that is a link.
        if path not in kwargs.setdefault("_links", set()):
            yield from super().walk(path, *args, **kwargs)

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], timezone.utc)

    def mkdir(self, path: str, create_parents: bool = True, **kwargs: Any) -> None:
        client, path = self._locate(path)
        if create_parents:
            client.makedirs(path)
        else:
            client.mkdir(path)

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        client, path = self._locate(path)
        client.makedirs(path, exist_ok=exist_ok)

    def rmdir(self, path: str) -> None:
        client, path = self._locate(path)
        client.rmdir(path)

    def rm_file(self, path: str) -> None:
        client, path = self._locate(path)
        client.unlink(path)

    def rm(self, path: str | list[str], recursive: bool = False, maxdepth: int | None = None) -> None:
        # The inherited method would follow a link to a folder, and empty that.
        for each in reversed(self.expand_path(path)):
            self._remove(*self._locate(each), maxdepth if recursive else 0)

    def mv(self, path1: Any, path2: Any, recursive: bool = False, maxdepth: int | None = None, **kwargs: Any) -> None:
        # The inherited method copies, and then removes whatever fits `path1`, which can include the copies.
        if maxdepth is not None:
            raise io.UnsupportedOperation("mv() moves whole folders, so it takes no maxdepth")
        if isinstance(path2, list):
            sources = self._strip_protocol(path1 if isinstance(path1, list) else [path1])
            moves = list(zip(sources, self._strip_protocol(path2), strict=True))
        else:
            moves = self._moves_to(path1, path2)
        listings = functools.cache(self._entries_of)
        for source, target in moves:
            client, other = self._locate(source)[0], self._locate(target)[0]
            if client is other:
                client.rename(source, target)
            elif entry := listings(posixpath.dirname(source)).get(source):
                self._move_to_other_export(entry, target)
            else:
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), source)

    def cp_file(self, path1: str, path2: str, **kwargs: Any) -> None:
        source = self.info(path1)
        if source["type"] == "directory":
            return self.makedirs(path2, exist_ok=True)
        if self.exists(path2) and all(self.info(path2)[key] == source[key] for key in ("dev", "ino")):
            raise shutil.SameFileError(f"{path1!r} and {path2!r} are the same file")
        self.makedirs(self._parent(path2), exist_ok=True)
        with self._open(path1, "rb") as reader, self._open(path2, "wb") as writer:
            shutil.copyfileobj(reader, writer, _WRITE_BUFFER)

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **kwargs: Any) -> bytes:
        client, path = self._locate(path)
        return client.read_files([path], [slice(start, end)])[0]

    def cat_ranges(self, paths: list[str], starts: Any, ends: Any, max_gap: int | None = None,
                   on_error: str = "return", **kwargs: Any) -> list[bytes | OSError]:
        starts, ends = (each if isinstance(each, list) else [each] * len(paths) for each in (starts, ends))
        results: dict[int, bytes | OSError] = {}
        batches: dict[Client, list[tuple[int, str, slice]]] = {}
        for index, (path, start, end) in enumerate(zip(paths, starts, ends, strict=True)):
            try:
                client, path = self._locate(path)
            except OSError as failure:
                results[index] = failure
            else:
                batches.setdefault(client, []).append((index, path, slice(start, end)))
        for client, batch in batches.items():
            indices, names, parts = zip(*batch)
            results.update(zip(indices, client.read_files(names, parts, return_exceptions=True)))
        ordered = [results[index] for index in range(len(paths))]
        for result in ordered:
            if on_error == "raise" and isinstance(result, OSError):
                raise result
        return ordered

    def cat(self, path: str | list[str], recursive: bool = False, on_error: str = "raise", start: int | None = None,
            end: int | None = None, **kwargs: Any) -> bytes | dict[str, bytes | OSError]:
        paths = self.expand_path(path, recursive=recursive)
        if not isinstance(path, list) and paths == [self._strip_protocol(path)]:
            return self.cat_file(paths[0], start, end)
        results = zip(paths, self.cat_ranges(paths, start, end, on_error=on_error))
        return {name: result for name, result in results if on_error == "return" or isinstance(result, bytes)}

    def _open(self, path: str, mode: str = "rb", block_size: int | None = None, autocommit: bool = True,
              **kwargs: Any) -> io.BufferedIOBase:
        if not autocommit and mode != "rb":
            raise io.UnsupportedOperation("NFS has no transactions: write under another name, and then use mv()")
        client, path = self._locate(path)
        file = client.open(path, mode)
        if not file.writable():
            return _Reader(file, block_size or _READ_BUFFER)
        return (io.BufferedRandom if file.readable() else io.BufferedWriter)(file, block_size or _WRITE_BUFFER)

    def _locate(self, path: str) -> tuple[Client, str]:
        """Returns the client of the export that holds the path, and the path without the rest of a URL."""
        path = self._strip_protocol(path)
        export = max((each for each in list(self._clients) if f"{path}/".startswith(each)), key=len, default=None)
        if export is None:
            client = Client(self.unstrip_protocol(path), **self._settings)
            export = _export_of(client, path).rstrip("/") + "/"
            self._clients.setdefault(export, client)
        return self._clients[export], path

    def _moves_to(self, given: Any, destination: Any) -> list[tuple[str, str]]:
        """Pairs each source with its target, and makes the folders that the targets go into."""
        source, folder = self._strip_protocol(given), self._strip_protocol(destination)
        if isinstance(source, str) and not has_magic(source):
            wants_folder = _path_in(destination).endswith("/") and not self.isdir(source)
            if source == folder or not (wants_folder or self.isdir(folder)):
                return [(source, folder)]
        moves = _moves_into(self.expand_path(source), folder)
        for parent in {posixpath.dirname(target) for _, target in moves}:
            self.makedirs(parent, exist_ok=True)
        return moves

    def _entries_of(self, folder: str) -> dict[str, Entry]:
        client, folder = self._locate(folder)
        return {entry.path: entry for entry in client.scandir(folder)}

    def _move_to_other_export(self, entry: Entry, target: str) -> None:
        if entry.is_file():
            self.cp_file(entry.path, target)
            self.rm_file(entry.path)
        elif entry.is_dir() and not PurePosixPath(target).is_relative_to(entry.path):
            self.makedirs(target, exist_ok=True)
            for inner in self._entries_of(entry.path).values():
                self._move_to_other_export(inner, posixpath.join(target, inner.name))
            self.rmdir(entry.path)
        else:
            raise OSError(errno.EXDEV, "this cannot be moved to another export", entry.path, None, target)

    def _remove(self, client: Client, path: str, depth: int | None) -> None:
        try:
            client.unlink(path)
        except IsADirectoryError:
            if depth == 0:
                raise
            for name in client.listdir(path):
                self._remove(client, posixpath.join(path, name), depth and depth - 1)
            client.rmdir(path)


class _Reader(io.BufferedReader):
    """Adds what users of fsspec expect of a file."""

    raw: File

    def __init__(self, file: File, buffer_size: int) -> None:
        super().__init__(file, buffer_size)
        self._buffer_size = buffer_size

    @property
    def size(self) -> int:
        return self.raw.stat().st_size

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reader, (self.raw, self._buffer_size), {"position": self.tell()}

    def __setstate__(self, state: dict[str, int]) -> None:
        self.seek(state["position"])


def _path_in(location: Any) -> str:
    text: str = stringify_path(location)
    url = _URL.fullmatch(text)
    return unquote(url["path"] or "", errors="surrogateescape") if url else text


def _moves_into(sources: list[str], folder: str) -> list[tuple[str, str]]:
    """Each source keeps its path below the folder that they all share, so that no two get the same name."""
    paths, target = {PurePosixPath(source) for source in sources}, PurePosixPath(folder)
    shared = PurePosixPath(posixpath.commonpath([path.parent for path in paths]))
    if shared in target.parents:  # a pattern may then fit the target, and what is in it already
        paths = {path for path in paths if not path.is_relative_to(target)}
    outermost = sorted(path for path in paths if paths.isdisjoint(path.parents))
    return [(str(path), str(target / path.relative_to(shared))) for path in outermost]


def _export_of(client: Client, path: str) -> str:
    # A client refuses the folders above its export with EXDEV, without asking the server.
    for folder in reversed(PurePosixPath(path).parents):
        try:
            client.stat(folder)
        except OSError as failure:
            if failure.errno == errno.EXDEV:
                continue
        return str(folder)
    return path


def _describe_entry(client: Client, entry: Entry) -> dict[str, Any]:
    found = entry.stat
    if entry.is_symlink():
        with contextlib.suppress(OSError):  # one that cannot be followed stays a link
            found = client.stat(entry.path)
    return _describe(entry.path, found) | {"islink": entry.is_symlink()}


def _describe(path: str, found: os.stat_result | None) -> dict[str, Any]:
    if found is None:
        return {"name": path, "size": None, "type": "other"}
    return {"name": path, "size": found.st_size, "type": _TYPES.get(stat.S_IFMT(found.st_mode), "other"),
            "mode": found.st_mode, "uid": found.st_uid, "gid": found.st_gid, "mtime": found.st_mtime,
            "dev": found.st_dev, "ino": found.st_ino, "nlink": found.st_nlink}
