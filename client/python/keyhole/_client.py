"""The client."""

from __future__ import annotations

import contextlib
import errno
import os
import posixpath
import weakref
from collections.abc import Iterable
from stat import S_ISDIR
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _native
from ._file import File
from ._process import PerProcess, without_umask
from ._stat import Entry, to_stat

if TYPE_CHECKING:
    from _typeshed import StrPath, WriteableBuffer


class Client:
    """A connection to the export that holds `url`. A path starts at the URL's, unless it is absolute on the server.

    `options` are as for `keyhole -o`. Threads may share a client. A forked child, or a process that unpickles one,
    makes its own connection when it first needs it.
    """

    def __init__(self, url: str, *, registration: str | None = None, safety: str | None = None,
                 options: str = "") -> None:
        chosen = [options, registration and f"registration={registration}", safety and f"safety={safety}"]
        self.__setstate__((url, ",".join(filter(None, chosen))))
        self._connection()

    def __getstate__(self) -> tuple[str, str]:
        self._require_open()
        return self.url, self.options

    def __setstate__(self, state: tuple[str, str]) -> None:
        self.url, self.options = state
        self.closed = False
        self._own: PerProcess[_native.Client] = PerProcess()
        self._writers: weakref.WeakSet[File] = weakref.WeakSet()
        self._registered: dict[object, memoryview] = {}

    def __repr__(self) -> str:
        return f"<keyhole.Client url={self.url!r} options={self.options!r}>"

    def __enter__(self) -> Client:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            for file in list(self._writers):
                file._abandon()
        self.close()

    def close(self) -> None:
        """Syncs the files that are open for writing, and disconnects. All I/O then fails with EBADF."""
        with contextlib.ExitStack() as steps:  # each is taken, even if another fails
            steps.callback(self._disconnect)
            for file in list(self._writers):
                steps.callback(file._end)

    def open(self, path: StrPath, mode: str = "rb", *, permissions: int = 0o666) -> File:
        """Opens a binary file. `mode` is as for open(), and the umask applies to a new file's `permissions`."""
        file = File._open(self, os.fspath(path), mode, permissions)
        if file.writable():
            self._writers.add(file)
        return file

    @overload
    def read_files(self, paths: Iterable[StrPath], parts: Iterable[slice] | None = None, *,
                   return_exceptions: Literal[False] = False) -> list[bytes]: ...

    @overload
    def read_files(self, paths: Iterable[StrPath], parts: Iterable[slice] | None = None, *,
                   return_exceptions: Literal[True]) -> list[bytes | OSError]: ...

    def read_files(self, paths: Iterable[StrPath], parts: Iterable[slice] | None = None, *,
                   return_exceptions: bool = False) -> list[Any]:
        """Reads whole files, or a slice of each, all in flight together.

        It raises the failure of the first path that has one, unless `return_exceptions` puts failures in the list.
        """
        if isinstance(paths, str):
            raise TypeError("read_files() takes several paths, not one")
        paths = list(paths)
        parts = [slice(None)] * len(paths) if parts is None else list(parts)
        if len(parts) != len(paths):
            raise ValueError("there must be one part for each path")
        results = self._connection().read_files(paths, parts)
        if not return_exceptions:
            for result in results:
                if isinstance(result, OSError):
                    raise result
        return results

    def stat(self, path: StrPath = ".") -> os.stat_result:
        """Follows symbolic links."""
        return to_stat(self._connection().open(path, 0, 0).first_attributes)

    def listdir(self, path: StrPath = ".") -> list[str]:
        return [name for name, _ in self._connection().open(path, 0, 0).entries()]

    def scandir(self, path: StrPath = ".") -> list[Entry]:
        return [Entry(name, posixpath.join(path, name), to_stat(found) if found else None)
                for name, found in self._connection().open(path, 0, 0).entries()]

    def mkdir(self, path: StrPath, mode: int = 0o777) -> None:
        self._connection().mkdir(path, without_umask(mode))

    def makedirs(self, path: StrPath, mode: int = 0o777, exist_ok: bool = False) -> None:
        with contextlib.suppress(FileNotFoundError):
            if S_ISDIR(self.stat(path).st_mode) and exist_ok:
                return
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(path))
        self._connection().mkdirs(path, without_umask(mode))

    def rmdir(self, path: StrPath) -> None:
        self._connection().rmdir(path)

    def unlink(self, path: StrPath) -> None:
        self._connection().unlink(path)

    def rename(self, source: StrPath, target: StrPath) -> None:
        """Replaces `target` if it exists."""
        self._connection().rename(source, target)

    def statistics(self) -> dict[str, Any]:
        """What `keyhole --stats` shows, for this process. Counters are integers, and "path" is a list."""
        values: dict[str, Any] = {}
        for name, value in self._connection().statistics():
            if name == "path":
                values.setdefault(name, []).append(value)
            else:
                values[name] = int(value) if value.isdigit() and name != "vers" else value
        return values

    def register(self, buffer: WriteableBuffer) -> Registration:
        """Keeps a buffer registered, and alive, until the result or the client is closed."""
        view, key = memoryview(buffer), object()
        self._connection().register(view)
        self._registered[key] = view
        return Registration(self, key)

    def _unregister(self, key: object) -> None:
        view = self._registered.pop(key, None)
        if view is not None and (connection := self._own.peek()):
            connection.unregister(view)

    def _require_open(self) -> None:
        if self.closed:
            raise OSError(errno.EBADF, "the client is closed", self.url)

    def _connection(self) -> _native.Client:
        self._require_open()
        return self._own.get(self._connect)

    def _connect(self) -> _native.Client:
        connection = _native.Client(self.url, self.options)
        for view in list(self._registered.values()):
            connection.register(view)
        return connection

    def _disconnect(self) -> None:
        self.closed = True
        if connection := self._own.peek():
            connection.close()
        self._own.clear()
        self._registered.clear()


class Registration:
    """From Client.register(). Dropping it without close() leaves the buffer registered."""

    def __init__(self, client: Client, key: object) -> None:
        self._client = client
        self._key = key

    def __enter__(self) -> Registration:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Waits for the requests in flight, and unregisters the buffer."""
        self._client._unregister(self._key)
