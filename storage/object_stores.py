"""Cloud Storage and S3, through Arrow's clients. `Place` is the way in; this file holds what differs from a disk."""

import errno
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import Any, BinaryIO

from gecforge.schemas.exceptions import GecforgeError

_BUFFER_BYTES = 1 << 20  # On S3 each read is a request, and a megabyte takes about as long as a request's latency.
_RETRY_TIME = timedelta(minutes=2)  # Google's client would keep trying for 15.
_CONNECT_SECONDS = 10  # The AWS SDK allows 1, which a busy worker can miss.
_SILENT_SECONDS = 60  # The AWS SDK allows 3.
_OTHER_REGION = re.compile(r"the bucket is located in '([a-z0-9-]+)'")  # how Arrow reports x-amz-bucket-region


def endpoint_of(scheme: str) -> str | None:
    """The server that the environment names in place of the public cloud, as for each cloud's own tools."""
    if scheme == "s3":
        return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if scheme == "gs":
        return os.environ.get("STORAGE_EMULATOR_HOST")
    raise GecforgeError(f"{scheme}:// is not supported; use a local path, gs:// or s3://")


@cache
def _cloud_storage(endpoint: str | None) -> Any:
    """Arrow reads the credentials itself, but not the endpoint, and would send a private store's data to Google."""
    from pyarrow.fs import GcsFileSystem

    if not endpoint:
        return GcsFileSystem(retry_time_limit=_RETRY_TIME)
    protocol, _, host = endpoint.rstrip("/").rpartition("://")
    return GcsFileSystem(
        retry_time_limit=_RETRY_TIME, endpoint_override=host, scheme=protocol or "http", anonymous=True
    )


def _s3_in(region: str | None, endpoint: str | None) -> Any:
    from pyarrow.fs import S3FileSystem

    return S3FileSystem(
        region=region,
        endpoint_override=endpoint,
        allow_delayed_open=True,  # A small file is then one request, and not three.
        connect_timeout=_CONNECT_SECONDS,
        request_timeout=_SILENT_SECONDS,
    )


@cache
def _s3(endpoint: str | None, bucket: str) -> Any:
    """A client for the bucket's own region, which S3 names when it is asked in another.

    Arrow's `resolve_s3_region` is not used: it asks Amazon, whatever the endpoint.
    """
    client = _s3_in(None, endpoint)
    try:
        client.get_file_info(bucket)
    except OSError as error:
        if found := _OTHER_REGION.search(str(error)):
            return _s3_in(found[1], endpoint)
        if "ACCESS_DENIED" not in str(error):  # A user may be let into one folder of a bucket only.
            raise
    return client


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Arrow raises some of a store's answers, such as 400 and 416, as errors of its own."""
    import pyarrow as pa

    try:
        yield
    except OSError:
        raise
    except pa.ArrowException as error:
        raise OSError(str(error)) from None
    except ValueError as error:
        if "closed file" not in str(error):
            raise
        # Arrow's file for Cloud Storage calls itself closed when its first download fails, and drops the cause.
        raise OSError("the store described the file, but did not send it") from None


class _Reader(io.RawIOBase):
    """An object as a file. A seek costs no request, and a read at the end gives nothing, as on a disk.

    Arrow's own file sends Cloud Storage a request for every seek, and one at the end is answered with 416.
    """

    def __init__(self, file: Any) -> None:
        self._file = file
        self._size: int = file.size()
        self._position = 0
        self._file_position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        wanted = memoryview(buffer).cast("B")[: max(self._size - self._position, 0)]
        if not wanted:
            return 0
        with _as_os_errors():
            if self._file_position != self._position:
                self._file.seek(self._position)
            count: int = self._file.readinto(wanted)
        if not count:
            raise OSError(f"the store sent {self._position:,} of {self._size:,} bytes")
        self._position += count
        self._file_position = self._position
        return count

    def readall(self) -> bytes:
        """Read the rest in one request. The inherited method would ask for 8 kB at a time."""
        return self.read(max(self._size - self._position, 0)) or b""

    def close(self) -> None:
        self._file.close()
        super().close()


class StoredObject:
    """An object, or a folder of them, by its gs:// or s3:// address. Faults are raised as OSError."""

    def __init__(self, address: str) -> None:
        scheme, _, self._key = address.partition("://")
        self._is_s3 = scheme.lower() == "s3"
        endpoint = endpoint_of(scheme.lower())
        bucket = self._key.partition("/")[0]
        if not bucket:
            raise GecforgeError(f"{address}: names no bucket")
        with _as_os_errors():
            self._client = _s3(endpoint, bucket) if self._is_s3 else _cloud_storage(endpoint)

    @_as_os_errors()
    def size(self) -> int | None:
        """Return its size in bytes, or None unless it is a file."""
        if "/" not in self._key:
            return None  # To ask about the bucket itself takes a right that Storage Object Admin lacks.
        return self._client.get_file_info(self._key).size

    @_as_os_errors()
    def version(self) -> str:
        """Return a value that changes whenever the object is written."""
        if self._is_s3:  # Its times are only to the second.
            with self._client.open_input_file(self._key) as file:
                return repr([file.size(), file.metadata().get("ETag")])
        entry = self._client.get_file_info(self._key)
        if not entry.is_file:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return repr([entry.size, entry.mtime_ns])

    @_as_os_errors()
    def open(self) -> BinaryIO:
        """Open it for reading, with seeks."""
        file = self._client.open_input_file(self._key)
        if self._is_s3 or file.metadata().get("Content-Encoding") != b"gzip":
            return io.BufferedReader(_Reader(file), _BUFFER_BYTES)
        # Uploaded with `gcloud storage cp -Z`: it is sent unpacked, ranges are ignored, and its size is the packed one.
        with file:
            copy = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
            shutil.copyfileobj(file, copy, _BUFFER_BYTES)
        copy.seek(0)
        return copy

    @_as_os_errors()
    def read(self, offset: int, length: int | None) -> bytes:
        """Two requests on S3. On Cloud Storage one, or three for a part that starts far into the object."""
        if not self._is_s3 and offset <= _BUFFER_BYTES:
            with self._client.open_input_stream(self._key, compression=None) as stream:
                stream.read(offset)
                return stream.read(length)
        with self._client.open_input_file(self._key) as file:
            left = file.size() - offset
            length = left if length is None else min(length, left)
            return file.read_at(length, offset) if length > 0 else b""

    def write(self, data: Any) -> None:
        """Arrow cannot abandon an upload: Ctrl-C just after it began would store an empty object. Threads get none."""
        with ThreadPoolExecutor(1) as thread:
            thread.submit(self._upload, data).result()

    @_as_os_errors()
    def _upload(self, data: Any) -> None:
        try:
            with self._client.open_output_stream(self._key, compression=None) as stream:
                stream.write(data)
        except FileNotFoundError:
            raise OSError("the bucket does not exist") from None

    @_as_os_errors()
    def listing(self) -> dict[str, tuple[int, float]]:
        """The size and time of each file below this folder, by its relative path."""
        from pyarrow.fs import FileSelector

        entries = self._client.get_file_info(FileSelector(self._key, allow_not_found=True, recursive=True))
        prefix = len(self._key) + 1
        return {entry.path[prefix:]: (entry.size, entry.mtime.timestamp()) for entry in entries if entry.is_file}

    @_as_os_errors()
    def copy_to(self, other: "StoredObject") -> None:
        """Copy it within one store, which does the copying itself."""
        self._client.copy_file(self._key, other._key)

    @_as_os_errors()
    def delete(self) -> None:
        """Delete it, if it exists."""
        with suppress(FileNotFoundError):
            self._client.delete_file(self._key)

    @_as_os_errors()
    def delete_folder(self) -> None:
        """Delete the folder, if it exists, with all that it holds."""
        if "/" not in self._key:
            raise OSError(f"{self._key} is a whole bucket, which gecforge never deletes")
        with suppress(FileNotFoundError):
            if self._is_s3:
                self._client.delete_dir(self._key)
            else:  # There `delete_dir` fails unless a marker object stands for the folder, and we write none.
                self._client.delete_dir_contents(self._key, missing_dir_ok=True)
