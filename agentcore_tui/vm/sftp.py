"""An SFTP server: version 3, with the extensions of OpenSSH that scp and sshfs use.

It runs in the VM, so that a client's many requests share one round trip.
"""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import stat
import struct
import time
from typing import Any, Callable, Iterator

from agentcore_tui.vm.streams import Stream
from agentcore_tui.vm.tasks import on_disk

_INIT, _VERSION = 1, 2
_STATUS, _HANDLE, _DATA, _NAME, _ATTRIBUTES, _EXTENDED_REPLY = 101, 102, 103, 104, 105, 201
_OK, _EOF, _NO_SUCH_FILE, _DENIED, _FAILURE, _BAD_MESSAGE, _UNSUPPORTED = 0, 1, 2, 3, 4, 5, 8
_CODES = {
    **dict.fromkeys([errno.ENOENT, errno.ENOTDIR, errno.EBADF, errno.ELOOP], _NO_SUCH_FILE),
    **dict.fromkeys([errno.EPERM, errno.EACCES], _DENIED),
    errno.ENOSYS: _UNSUPPORTED,
}
_HAS_SIZE, _HAS_OWNER, _HAS_MODE, _HAS_TIMES = 1, 2, 4, 8
_ACCESS = {2: os.O_WRONLY, 3: os.O_RDWR}
_OPEN_FLAGS = {4: os.O_APPEND, 8: os.O_CREAT, 16: os.O_TRUNC, 32: os.O_EXCL}
_LONGEST_PACKET = 256 * 1024
_LONGEST_DATA = _LONGEST_PACKET - 1024
_NAMES_A_REPLY = 100
_HALF_A_YEAR = 182 * 86_400


async def serve(stream: Stream, home: str) -> int:
    server, unparsed = _Server(os.fsencode(home)), bytearray()
    with contextlib.closing(server):
        while piece := await stream.read():
            unparsed += piece
            while replies := await server.answer_some(unparsed):
                await stream.write(replies)
    stream.write_end()
    return 0


class _Request:
    """A packet's fields, read in order."""

    def __init__(self, packet: bytes) -> None:
        self._packet = packet
        self._at = 0

    def number(self, form: str = "I") -> int:
        (value,) = struct.unpack_from("!" + form, self._packet, self._at)
        self._at += struct.calcsize("!" + form)
        return int(value)

    def text(self) -> bytes:
        length = self.number()
        self._at += length
        return self._packet[self._at - length : self._at]

    def attributes(self) -> dict[str, Any]:
        flags = self.number()
        found: dict[str, Any] = {}
        if flags & _HAS_SIZE:
            found["size"] = self.number("Q")
        if flags & _HAS_OWNER:
            found["owner"] = self.number(), self.number()
        if flags & _HAS_MODE:
            found["mode"] = stat.S_IMODE(self.number())
        if flags & _HAS_TIMES:
            found["times"] = self.number(), self.number()
        return found


class _Server:
    """Answers requests. Each `do_` method reads one, and returns its reply or None for success."""

    def __init__(self, home: bytes) -> None:
        self._home = home
        self._files: dict[bytes, int] = {}
        self._folders: dict[bytes, tuple[bytes, Iterator[bytes]]] = {}
        self._handles = (b"%d" % number for number in itertools.count())

    def close(self) -> None:
        for descriptor in self._files.values():
            os.close(descriptor)

    async def answer_some(self, unparsed: bytearray) -> bytes:
        return await on_disk(self._answer_some, unparsed) if _has_packet(unparsed) else b""

    def _answer_some(self, unparsed: bytearray) -> bytes:
        replies = bytearray()
        while len(replies) < _LONGEST_PACKET and (end := _has_packet(unparsed)):
            replies += _text(self._answer(_Request(bytes(unparsed[4:end]))))
            del unparsed[:end]
        return bytes(replies)

    def _answer(self, request: _Request) -> bytes:
        kind, number = request.number("B"), request.number()
        if kind == _INIT:
            offers = (_text(name) + _text(version) for name, (version, _) in _EXTENSIONS.items())
            return struct.pack("!BI", _VERSION, 3) + b"".join(offers)
        try:
            reply = _METHODS.get(kind, _Server.refuse)(self, request) or _status(_OK, "Success")
        except OSError as error:
            reply = _status(_CODES.get(error.errno or 0, _FAILURE), error.strerror or "Failure")
        except KeyError:
            reply = _status(_FAILURE, "No such handle")
        except (struct.error, ValueError, OverflowError):
            reply = _status(_BAD_MESSAGE, "Bad message")
        return b"".join([reply[:1], struct.pack("!I", number), reply[1:]])

    def _path(self, request: _Request) -> bytes:
        return os.path.join(self._home, request.text())

    def _file(self, request: _Request) -> int:
        return self._files[request.text()]

    def refuse(self, _: _Request) -> None:
        raise OSError(errno.ENOSYS, "Operation unsupported")

    def do_open(self, request: _Request) -> bytes:
        path, wanted = self._path(request), request.number()
        flags = _ACCESS.get(wanted & 3, os.O_RDONLY) | os.O_NONBLOCK | os.O_NOCTTY
        flags |= sum(flag for bit, flag in _OPEN_FLAGS.items() if wanted & bit)
        handle = next(self._handles)
        self._files[handle] = os.open(path, flags, request.attributes().get("mode", 0o666))
        return bytes([_HANDLE]) + _text(handle)

    def do_close(self, request: _Request) -> None:
        if not self._folders.pop(handle := request.text(), None):
            os.close(self._files.pop(handle))

    def do_read(self, request: _Request) -> bytes:
        descriptor, offset = self._file(request), request.number("Q")
        data = os.pread(descriptor, min(request.number(), _LONGEST_DATA), offset)
        return bytes([_DATA]) + _text(data) if data else _status(_EOF, "End of file")

    def do_write(self, request: _Request) -> None:
        descriptor, offset, data = self._file(request), request.number("Q"), request.text()
        while data:
            written = os.pwrite(descriptor, data, offset)
            data, offset = data[written:], offset + written

    def do_lstat(self, request: _Request) -> bytes:
        return bytes([_ATTRIBUTES]) + _attributes(os.lstat(self._path(request)))

    def do_stat(self, request: _Request) -> bytes:
        return bytes([_ATTRIBUTES]) + _attributes(os.stat(self._path(request)))

    def do_fstat(self, request: _Request) -> bytes:
        return bytes([_ATTRIBUTES]) + _attributes(os.fstat(self._file(request)))

    def do_setstat(self, request: _Request) -> None:
        _apply(self._path(request), request.attributes())

    def do_fsetstat(self, request: _Request) -> None:
        _apply(self._file(request), request.attributes())

    def do_lsetstat(self, request: _Request) -> None:
        path, wanted = self._path(request), request.attributes()
        if not os.path.islink(path):
            _apply(path, wanted)
            return
        if "owner" in wanted:
            os.lchown(path, *wanted["owner"])
        if "times" in wanted:
            os.utime(path, wanted["times"], follow_symlinks=False)

    def do_opendir(self, request: _Request) -> bytes:
        handle, path = next(self._handles), self._path(request)
        self._folders[handle] = path, iter([b".", b"..", *os.listdir(path)])
        return bytes([_HANDLE]) + _text(handle)

    def do_readdir(self, request: _Request) -> bytes:
        path, unlisted = self._folders[request.text()]
        names = []
        for name in unlisted:
            with contextlib.suppress(OSError):
                status = os.lstat(os.path.join(path, name))
                names.append(_name(name, _long_name(name, status), _attributes(status)))
            if len(names) == _NAMES_A_REPLY:
                break
        return _names(names) if names else _status(_EOF, "End of file")

    def do_remove(self, request: _Request) -> None:
        os.unlink(self._path(request))

    def do_mkdir(self, request: _Request) -> None:
        os.mkdir(self._path(request), request.attributes().get("mode", 0o777))

    def do_rmdir(self, request: _Request) -> None:
        os.rmdir(self._path(request))

    def do_realpath(self, request: _Request) -> bytes:
        return _resolved(self._path(request))

    def do_expand_path(self, request: _Request) -> bytes:
        return _resolved(os.path.join(self._home, os.path.expanduser(request.text())))

    def do_rename(self, request: _Request) -> None:
        old, new = self._path(request), self._path(request)
        if os.path.lexists(new):
            raise OSError(errno.EEXIST, os.strerror(errno.EEXIST))
        os.rename(old, new)

    def do_posix_rename(self, request: _Request) -> None:
        os.rename(self._path(request), self._path(request))

    def do_readlink(self, request: _Request) -> bytes:
        return _names([_name(os.readlink(self._path(request)))])

    def do_symlink(self, request: _Request) -> None:
        # OpenSSH has these the other way round from the draft, and clients follow OpenSSH.
        os.symlink(request.text(), self._path(request))

    def do_hardlink(self, request: _Request) -> None:
        os.link(self._path(request), self._path(request))

    def do_fsync(self, request: _Request) -> None:
        os.fsync(self._file(request))

    def do_statvfs(self, request: _Request) -> bytes:
        disk = os.statvfs(self._path(request))
        numbers = *disk[:8], disk.f_fsid % 2**64, disk.f_flag & 3, disk.f_namemax
        return struct.pack("!B11Q", _EXTENDED_REPLY, *numbers)

    def do_limits(self, _: _Request) -> bytes:
        limits = _LONGEST_PACKET, _LONGEST_DATA, _LONGEST_DATA, 0
        return struct.pack("!B4Q", _EXTENDED_REPLY, *limits)

    def do_extended(self, request: _Request) -> bytes | None:
        return _EXTENSIONS.get(request.text(), (b"", _Server.refuse))[1](self, request)


# In the order of their numbers, from 3.
_REQUESTS = (
    "open close read write lstat fstat setstat fsetstat opendir readdir remove mkdir rmdir "
    "realpath stat rename readlink symlink"
)
_METHODS: dict[int, Callable[[_Server, _Request], bytes | None]] = {
    200: _Server.do_extended,
    **{number: getattr(_Server, f"do_{name}") for number, name in enumerate(_REQUESTS.split(), 3)},
}
_EXTENSIONS: dict[bytes, tuple[bytes, Callable[[_Server, _Request], bytes | None]]] = {
    b"posix-rename@openssh.com": (b"1", _Server.do_posix_rename),
    b"statvfs@openssh.com": (b"2", _Server.do_statvfs),
    b"hardlink@openssh.com": (b"1", _Server.do_hardlink),
    b"fsync@openssh.com": (b"1", _Server.do_fsync),
    b"lsetstat@openssh.com": (b"1", _Server.do_lsetstat),
    b"limits@openssh.com": (b"1", _Server.do_limits),
    b"expand-path@openssh.com": (b"1", _Server.do_expand_path),
}


def _has_packet(unparsed: bytearray) -> int:
    """Return where the first packet ends, or 0 if it has not all come."""
    end = 4 + int.from_bytes(unparsed[:4], "big")
    if end > 4 + _LONGEST_PACKET:
        raise OSError(errno.EBADMSG, "An SFTP packet is too long")
    return end if len(unparsed) >= end else 0


def _apply(file: bytes | int, wanted: dict[str, Any]) -> None:
    if "size" in wanted:
        os.truncate(file, wanted["size"])
    if "owner" in wanted:
        os.chown(file, *wanted["owner"])
    if "mode" in wanted:
        os.chmod(file, wanted["mode"])
    if "times" in wanted:
        os.utime(file, wanted["times"])


def _resolved(path: bytes) -> bytes:
    real = os.path.realpath(path)
    os.stat(os.path.dirname(real))  # Only the last name may be missing.
    return _names([_name(real)])


def _text(data: bytes) -> bytes:
    return struct.pack("!I", len(data)) + data


def _status(code: int, words: str) -> bytes:
    return struct.pack("!BI", _STATUS, code) + _text(words.encode()) + _text(b"")


def _names(names: list[bytes]) -> bytes:
    return struct.pack("!BI", _NAME, len(names)) + b"".join(names)


def _name(name: bytes, long_name: bytes = b"", attributes: bytes = bytes(4)) -> bytes:
    return _text(name) + _text(long_name or name) + attributes


def _attributes(status: os.stat_result) -> bytes:
    times = (min(max(int(each), 0), 2**32 - 1) for each in (status.st_atime, status.st_mtime))
    fields = status.st_size, status.st_uid, status.st_gid, status.st_mode, *times
    return struct.pack("!IQ5I", _HAS_SIZE | _HAS_OWNER | _HAS_MODE | _HAS_TIMES, *fields)


def _long_name(name: bytes, status: os.stat_result) -> bytes:
    """Return the line that `ls -ln` would print."""
    is_recent = abs(time.time() - status.st_mtime) < _HALF_A_YEAR
    when = time.strftime("%b %e %H:%M" if is_recent else "%b %e  %Y", time.localtime(status[8]))
    mode, owner = stat.filemode(status.st_mode), f"{status.st_uid:<8} {status.st_gid:<8}"
    return f"{mode} {status.st_nlink:>3} {owner} {status.st_size:>8} {when} ".encode() + name
