"""A stand-in for the Hugging Face Hub, on loopback, with one dataset repository.

It follows huggingface_hub's source and the Hub's documentation. Like the Hub, it wants a token, checks a card's
metadata and a commit's parent and files, honours .gitignore, and serves every revision until the history is squashed.
Where the Hub only advises fewer than 100 files in a commit, it insists. Large files come by LFS, not by Xet. Before an
upload it gives the `oid` of each file that it has, and the client then leaves the unchanged ones out of its commit.
"""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

REPO = "me/errors"
TOKEN = "hf_made_up"
# Part of the Hub's list.
LICENSES = {"apache-2.0", "mit", "cc0-1.0", "cc-by-4.0", "cc-by-sa-3.0", "cc-by-sa-4.0", "gfdl", "unknown", "other"}
LICENSES |= {"odbl", "odc-by", "pddl", "unlicense"}


class Refusal(Exception):
    def __init__(self, status, message, code="", **body):
        self.status = status
        self.code = code
        self.body = {"error": message, **body}


def card_faults(card):
    """Why the Hub would not take this README.md."""
    metadata = yaml.safe_load(card.split("---\n")[1]) if card.startswith("---\n") else {}
    licenses = metadata.get("license", [])
    licenses = [licenses] if isinstance(licenses, str) else licenses
    faults = [f'"license" must be one of the list, not {name}' for name in licenses if name not in LICENSES]
    if "other" in licenses and not re.fullmatch(r"[a-z0-9-.]+", metadata.get("license_name", "")):
        faults.append('"license_name" fails to match the required pattern')
    return faults


def is_large(path):
    return path.endswith(".parquet")


def git_hash(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def oid(path, data):
    return hashlib.sha256(data).hexdigest() if is_large(path) else git_hash(data)


def sibling(path, data, with_blobs):
    """A file, as the repository's description lists it."""
    if not with_blobs:
        return {"rfilename": path}
    listed = {"rfilename": path, "size": len(data), "blobId": git_hash(data)}
    if is_large(path):
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid(path, data)}\nsize {len(data)}\n"
        lfs = {"sha256": oid(path, data), "size": len(data), "pointerSize": len(pointer)}
        listed |= {"blobId": git_hash(pointer.encode()), "lfs": lfs}
    return listed


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.private = None  # None while there is no repository
        self.revisions = {}  # the files of each commit, the oldest first
        self.tags = {}
        self.blobs = {}
        self.commits = 0
        self.most_blobs = self.most_commits = 1000  # Past these it fails, as an outage would.
        self.fault = lambda files: files  # what goes wrong, unreported, with the files of each commit
        self.committed = []  # the paths that the client has put in its commits

    @property
    def head(self):
        return list(self.revisions)[-1]

    @property
    def files(self):
        return self.revisions[self.head]

    def create(self, private=True):
        self.private = private
        self.push({".gitattributes": b"*.parquet filter=lfs\n"})

    def push(self, files):
        """Make these the files of the main branch."""
        self.revisions[hashlib.sha1(repr((list(self.revisions), files)).encode()).hexdigest()] = files

    def commit(self, lines):
        header, *changes = lines
        if header["value"].get("parentCommit", self.head) != self.head:
            raise Refusal(412, "A commit has happened since. Please refresh and try again.")
        if len(changes) >= 100 or self.commits >= self.most_commits:
            raise Refusal(400, "The commit timed out")
        files = dict(self.files)
        for change in changes:
            kind, value = change["key"], change["value"]
            self.committed.append(value["path"])
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile" and value["oid"] in self.blobs:
                files[value["path"]] = self.blobs[value["oid"]]
            elif kind == "deletedFile" and value["path"] in files:
                del files[value["path"]]
            else:
                raise Refusal(404, "A file with this name doesn't exist", "EntryNotFound")
        self.push(self.fault(files))
        self.commits += 1
        return {"commitUrl": f"{self.address}/datasets/{REPO}/commit/{self.head}", "commitOid": self.head}

    def squash(self):
        kept = {self.head, *self.tags.values()}
        self.revisions = {commit: files for commit, files in self.revisions.items() if commit in kept}
        return {}

    def refs(self):
        tags = [{"name": tag, "ref": f"refs/tags/{tag}", "targetCommit": commit} for tag, commit in self.tags.items()]
        main = {"name": "main", "ref": "refs/heads/main", "targetCommit": self.head}
        return {"branches": [main], "tags": tags, "converts": [], "pullRequests": []}

    def upload_mode(self, path):
        patterns = self.files.get(".gitignore", b"").decode().split()
        return {
            "path": path,
            "uploadMode": "lfs" if is_large(path) else "regular",
            **({"oid": oid(path, self.files[path])} if path in self.files else {}),
            "shouldIgnore": any(fnmatch(path, pattern) for pattern in patterns),
        }

    def lfs_object(self, asked):
        upload = {"actions": {"upload": {"href": f"{self.address}/blobs/{asked['oid']}"}}}
        return asked if asked["oid"] in self.blobs else asked | upload


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def respond(self):
        status, headers = 200, {}
        try:
            answer = self.route(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except Refusal as refusal:
            status, answer, headers = refusal.status, refusal.body, {"X-Error-Code": refusal.code}
        if isinstance(answer, bytes):
            headers = {"X-Repo-Commit": self.server.head, "ETag": f'"{hashlib.sha1(answer).hexdigest()}"'}
        else:
            answer = json.dumps(answer).encode()
            headers["Content-Type"] = "application/json"
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(answer)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer)

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def route(self, body):
        hub = self.server
        path = unquote(urlsplit(self.path).path)
        if path.startswith("/blobs/"):  # a signed address, which needs no token
            if len(hub.blobs) >= hub.most_blobs or not path.endswith(hashlib.sha256(body).hexdigest()):
                raise Refusal(400, "The file was not stored")
            hub.blobs[path.removeprefix("/blobs/")] = body
            return {}
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise Refusal(401, "Invalid credentials in Authorization header")
        if path == "/api/validate-yaml":
            if faults := card_faults(json.loads(body)["content"]):
                raise Refusal(400, "Invalid metadata", errors=[{"message": fault} for fault in faults])
            return {"errors": [], "warnings": []}
        if path == "/api/repos/create":
            asked = json.loads(body)
            if hub.private is not None or asked["type"] != "dataset":
                raise Refusal(409, "You already created this repo")
            hub.create(private=asked.get("private") or asked.get("visibility") == "private")
            return {"url": f"{hub.address}/datasets/{REPO}"}
        if hub.private is None or f"/datasets/{REPO}" not in path:
            raise Refusal(404, "Repository not found", "RepoNotFound")
        return self.route_in_repository(path.partition(REPO)[2], body)

    def route_in_repository(self, path, body):
        hub = self.server
        match path.split("/", 3)[1:] or [""]:
            case [""] | ["revision", "main"]:
                with_blobs = "blobs" in parse_qs(urlsplit(self.path).query)
                siblings = [sibling(name, data, with_blobs) for name, data in hub.files.items()]
                return {"id": REPO, "sha": hub.head, "private": hub.private, "siblings": siblings}
            case ["resolve", commit, name] if name in hub.revisions.get(commit, ()):
                return hub.revisions[commit][name]
            case ["preupload", "main"]:
                return {"files": [hub.upload_mode(file["path"]) for file in json.loads(body)["files"]]}
            case ["info", "lfs", "objects/batch"]:
                return {"objects": [hub.lfs_object(asked) for asked in json.loads(body)["objects"]]}
            case ["commit", "main"]:
                return hub.commit([json.loads(line) for line in body.splitlines()])
            case ["super-squash", "main"]:
                return hub.squash()
            case ["refs"]:
                return hub.refs()
        raise Refusal(404, "Entry not found", "EntryNotFound")


@contextmanager
def serving():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
