"""A stand-in for the Hugging Face Hub, on loopback."""

import base64
import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, body, status=200, **headers):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data), "Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(data)

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_GET(self):
        hub = self.server
        if hub.private is None or not self.path.startswith("/api/datasets/"):
            return self.answer({"error": "none"}, 404, **{"X-Error-Code": "RepoNotFound"})
        return self.answer(
            {"id": "me/errors", "private": hub.private, "siblings": [{"rfilename": name} for name in hub.files]}
        )

    def do_PUT(self):
        hub, data = self.server, self.body()
        if len(hub.blobs) >= hub.room:
            return self.answer({"error": "the disk is full"}, 400)
        hub.blobs[hashlib.sha256(data).hexdigest()] = data
        return self.answer({})

    def do_POST(self):
        hub, data, address = self.server, self.body(), self.server.address
        if "/commit/" in self.path:
            for line in map(json.loads, data.splitlines()):
                kind, own = line["key"], line["value"]
                if kind == "deletedFile":
                    del hub.files[own["path"]]
                elif kind != "header":
                    hub.files[own["path"]] = (
                        base64.b64decode(own["content"]) if kind == "file" else hub.blobs[own["oid"]]
                    )
            hub.commits += 1
            return self.answer({"commitUrl": f"{address}/datasets/me/errors/commit/{'0' * 40}", "commitOid": "0" * 40})
        asked = json.loads(data)
        if self.path.endswith("/repos/create"):
            hub.private = asked.get("private") or asked.get("visibility") == "private"
            return self.answer({"url": f"{address}/datasets/me/errors"})
        if "/preupload/" in self.path:
            modes = [
                {"path": own["path"], "uploadMode": "lfs" if "parquet" in own["path"] else "regular"}
                for own in asked["files"]
            ]
            return self.answer({"files": [own | {"shouldIgnore": False} for own in modes]})
        if self.path.endswith("/batch"):
            upload = {"actions": {"upload": {"href": f"{address}/blob"}}}
            return self.answer(
                {"objects": [own | ({} if own["oid"] in hub.blobs else upload) for own in asked["objects"]]}
            )
        return self.answer({"errors": [], "warnings": []})


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.address = f"http://127.0.0.1:{hub.server_port}"
        hub.private, hub.files, hub.blobs, hub.commits, hub.room = None, {}, {}, 0, 1000
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()
