"""Cloud Storage's JSON API on loopback, as strict as the real service. gcs.py starts and controls it.

As there: a range that starts at or past the end is 416, there are no folders, a missing object cannot be deleted, a
listing comes in pages, an upload's chunks are multiples of 256 kB, and an object exists only once its upload ends.
The caller has the role Storage Object Admin, so it may not read or change a bucket itself.
"""

import base64
import gzip
import hashlib
import itertools
import json
import pickle
import re
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import google_crc32c

PAGE = 1000  # names in one answer to a listing
CHUNK = 256 << 10
LONGEST_NAME = 1024  # bytes


class Refusal(Exception):
    """Its arguments are the status and the message."""


@dataclass
class Blob:
    data: bytes
    generation: int
    encoding: str | None = None
    created: datetime = field(default_factory=lambda: datetime.now(UTC))

    def __post_init__(self):
        self.crc32c = base64.b64encode(google_crc32c.value(self.data).to_bytes(4)).decode()
        self.md5 = base64.b64encode(hashlib.md5(self.data).digest()).decode()

    def described(self, path):
        bucket, _, name = path.partition("/")
        time = self.created.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return {
            "kind": "storage#object",
            "id": f"{path}/{self.generation}",
            "bucket": bucket,
            "name": name,
            "size": str(len(self.data)),
            "generation": str(self.generation),
            "metageneration": "1",
            "etag": f"tag{self.generation}",
            "crc32c": self.crc32c,
            "md5Hash": self.md5,
            "timeCreated": time,
            "updated": time,
            **({"contentEncoding": self.encoding} if self.encoding else {}),
        }


class CloudStorage(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, buckets):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.buckets = set(buckets)
        self.blobs = {}  # by BUCKET/NAME
        self.uploads = {}  # by id: the path, and the bytes so far
        self.requests = []
        self.faults = []
        self.numbers = itertools.count(1_700_000_000_000_000)

    def put(self, path, data, encoding=None):
        self.blobs[path] = Blob(bytes(data), next(self.numbers), encoding)

    def log(self):
        return list(self.requests)

    def forget_requests(self):
        self.requests.clear()

    def fail(self, operation, pattern, status, after):
        self.faults.append((operation, pattern, status, itertools.count(-after)))

    def mend(self):
        self.faults.clear()

    def check_faults(self, operation, path):
        for failing, pattern, status, matches in self.faults.copy():
            if re.fullmatch(failing, operation) and re.search(pattern, path) and next(matches) >= 0:
                if status is None:
                    self.requests.append((operation, path, None))
                    threading.Event().wait()
                raise Refusal(status, f"The stand-in was told to refuse to {operation} {path}")

    def files(self, folder):
        prefix = folder + "/"
        return {path[len(prefix) :]: blob.data for path, blob in self.blobs.copy().items() if path.startswith(prefix)}

    def handle_error(self, request, client_address):
        """A client that has read enough hangs up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.query = dict(parse_qsl(urlsplit(self.path).query))
        operation, path = "bucket", self.path
        try:
            operation, path, *more = self._route()
            self.server.check_faults(operation, path)
            if path.partition("/")[0] not in self.server.buckets:
                raise Refusal(404, "The specified bucket does not exist.")
            status, body, headers = getattr(self, "_" + operation.replace("-", "_"))(path, *more)
        except Refusal as refusal:
            status, message = refusal.args
            body, headers = {"error": {"code": status, "message": message, "errors": [{"message": message}]}}, {}
        self.server.requests.append((operation, path, status))
        if isinstance(body, dict):
            body, headers = json.dumps(body).encode(), headers | {"Content-Type": "application/json; charset=UTF-8"}
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET

    def _route(self):
        match self.command, [unquote(part) for part in urlsplit(self.path).path.split("/")[1:]]:
            case "GET", ["storage", "v1", "b", bucket, "o"]:
                return "list", f"{bucket}/{self.query.get('prefix', '')}"
            case "GET", ["storage", "v1", "b", bucket, "o", name]:
                return "read" if self.query.get("alt") == "media" else "describe", f"{bucket}/{name}"
            case "DELETE", ["storage", "v1", "b", bucket, "o", name]:
                return "delete", f"{bucket}/{name}"
            case "POST", ["storage", "v1", "b", bucket, "o", name, "rewriteTo", "b", to_bucket, "o", to_name]:
                return "copy", f"{to_bucket}/{to_name}", f"{bucket}/{name}"
            case "POST", ["upload", "storage", "v1", "b", bucket, "o"] if self.query.get("uploadType") == "resumable":
                return "start-upload", f"{bucket}/{self.query.get('name') or json.loads(self.body)['name']}"
            case "PUT", ["upload", "storage", "v1", "b", _, "o"] if self.query.get("upload_id") in self.server.uploads:
                return "upload", self.server.uploads[self.query["upload_id"]][0]
            case _, ["storage", "v1", "b", *_]:
                raise Refusal(403, "The caller does not have storage.buckets.get access to the bucket.")
        raise Refusal(400, f"The stand-in does not know {self.command} {self.path}")

    def _blob(self, path):
        blob = self.server.blobs.get(path)
        if blob is None or self.query.get("generation", str(blob.generation)) != str(blob.generation):
            raise Refusal(404, f"No such object: {path}")
        return blob

    def _describe(self, path):
        return 200, self._blob(path).described(path), {}

    def _read(self, path):
        blob = self._blob(path)
        size = len(blob.data)
        headers = {"x-goog-generation": blob.generation, "x-goog-stored-content-length": size}
        if blob.encoding == "gzip" and "gzip" not in self.headers.get("Accept-Encoding", ""):
            return 200, gzip.decompress(blob.data), headers | {"x-guploader-response-body-transformations": "gunzipped"}
        span = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not span:
            return 200, blob.data, headers | {"x-goog-hash": f"crc32c={blob.crc32c},md5={blob.md5}"}
        first = int(span[1])
        last = min(int(span[2] or size), size - 1)
        if first > last:
            raise Refusal(416, "Request range not satisfiable")
        return 206, memoryview(blob.data)[first : last + 1], headers | {"Content-Range": f"bytes {first}-{last}/{size}"}

    def _list(self, prefix):
        if "delimiter" in self.query:
            raise Refusal(400, "The stand-in lists only recursively")
        blobs = self.server.blobs.copy()
        paths = sorted(path for path in blobs if path.startswith(prefix) and path > self.query.get("pageToken", ""))
        page = paths[: min(int(self.query.get("maxResults", PAGE)), PAGE)]
        answer = {"kind": "storage#objects"}
        if page:
            answer["items"] = [blobs[path].described(path) for path in page]
        if len(page) < len(paths):
            answer["nextPageToken"] = page[-1]
        return 200, answer, {}

    def _delete(self, path):
        self._blob(path)
        self.server.blobs.pop(path, None)
        return 204, b"", {}

    def _copy(self, path, source):
        self.server.put(path, self._blob(source).data)
        blob = self.server.blobs[path]
        size = str(len(blob.data))
        return (
            200,
            {"done": True, "objectSize": size, "totalBytesRewritten": size, "resource": blob.described(path)},
            {},
        )

    def _start_upload(self, path):
        bucket, _, name = path.partition("/")
        if name in ("", ".", "..") or len(name.encode()) > LONGEST_NAME or re.search("[\r\n]", name):
            raise Refusal(400, "The specified object name is not valid.")
        upload = str(next(self.server.numbers))
        self.server.uploads[upload] = (path, bytearray())
        location = f"{self.server.address}/upload/storage/v1/b/{bucket}/o?uploadType=resumable&upload_id={upload}"
        return 200, b"", {"Location": location}

    def _upload(self, path):
        _, received = self.server.uploads[self.query["upload_id"]]
        first, total = re.fullmatch(r"bytes (?:(\d+)-\d+|\*)/(\d+|\*)", self.headers["Content-Range"]).groups()
        if first is not None and int(first) != len(received):
            raise Refusal(400, "The chunk does not start where the upload stands.")
        if total == "*" and len(self.body) % CHUNK:
            raise Refusal(400, "A chunk that is not the last must be a multiple of 262144 bytes.")
        received += self.body
        if total == "*":
            return 308, b"", {"Range": f"bytes=0-{len(received) - 1}"} if received else {}
        if int(total) != len(received):
            raise Refusal(400, "The upload is not of the size that was declared.")
        del self.server.uploads[self.query["upload_id"]]
        self.server.put(path, received)
        return 200, self.server.blobs[path].described(path), {}


def serve(buckets):
    """Until standard input ends. It brings calls of the server's methods, whose results go to standard output."""
    server = CloudStorage(buckets)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    result = server.address
    with suppress(EOFError):
        while True:
            pickle.dump(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()
            method, arguments = pickle.load(sys.stdin.buffer)
            result = getattr(server, method)(*arguments)


if __name__ == "__main__":
    serve(sys.argv[1:])
