"""Upload a release to the Hugging Face Hub."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from gecforge.pipelines.dataset.card import CARD, unfinished_card
from gecforge.pipelines.releases.contents import Contents, read_contents, release_files
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import MANIFEST
from gecforge.storage.ownership import refuse_edited
from gecforge.storage.places import Place
from gecforge.storage.release_mark import CONTENTS, CROISSANT

# The Hub checks each file of a commit within one request of 60 seconds, and advises fewer than 100.
_MOST_FILES = 90
_DESCRIPTIONS = (CONTENTS, CROISSANT, CARD, MANIFEST)  # all that is needed to tell which files are a release's
_MESSAGE = "Publish with gecforge"
_MAIN = "refs/heads/main"


class _Head(NamedTuple):
    """The repository's main branch, as the Hub describes it."""

    commit: str | None
    files: set[str]
    large_files: dict[str, str]  # the SHA-256 of each, by its path


@dataclass(frozen=True)
class Upload:
    """One upload to the dataset repository OWNER/NAME."""

    repo: str
    public: bool
    overwrite: bool
    erase_history: bool

    def run(self, folder: Path, names: Collection[str]) -> list[str]:
        """Send the files `names` of `folder`. Returns the Git references under which an earlier release is left."""
        token = get_token()
        if not token:
            raise GecforgeError(f"{self.repo}: not logged in to the Hub; run `hf auth login`")
        hub = HfApi()
        try:
            head = self._head(hub)
            ours = self._replaceable(hub, head)
            if taken := sorted((head.files - ours).intersection(names)):
                raise GecforgeError(
                    f"{self.repo}: gecforge did not write its {taken[0]}, and the release needs that name; "
                    "rename it, or name a new repository"
                )
            self._send(hub, folder, names, ours, head.commit)
            self._read_back(hub, folder, names, ours)
            return self._older_revisions(hub) if ours or self.erase_history else []
        except GecforgeError:
            raise
        except Exception as error:  # The client raises its own errors, its transport's, and RuntimeError.
            cause = " ".join(str(error).replace(token, "TOKEN").split())
            raise GecforgeError(f"{self.repo}: the upload failed; run it again ({cause:.300})") from None

    def _head(self, hub: HfApi) -> _Head:
        """Creates the repository if there is none."""
        try:
            found = hub.dataset_info(self.repo, files_metadata=True)
        except RepositoryNotFoundError:
            hub.create_repo(self.repo, repo_type="dataset", private=not self.public)
            found = hub.dataset_info(self.repo, files_metadata=True)
        if found.private and self.public:
            raise GecforgeError(f"{self.repo}: the repository is private; leave out --public to publish there")
        if not found.private and not self.public:
            raise GecforgeError(f"{self.repo}: the repository is public; pass --public to publish there")
        files = found.siblings or []
        large_files = {file.rfilename: file.lfs.sha256 for file in files if file.lfs}
        return _Head(found.sha, {file.rfilename for file in files}, large_files)

    def _download(self, hub: HfApi, head: _Head, name: str, folder: str) -> Place:
        return Place(hub.hf_hub_download(self.repo, name, repo_type="dataset", revision=head.commit, local_dir=folder))

    def _replaceable(self, hub: HfApi, head: _Head) -> set[str]:
        """The files of an earlier release or of a broken upload. Raises unless they may be replaced."""
        visible = sorted(name for name in head.files if not name.startswith("."))
        if not visible:
            return set()
        with TemporaryDirectory() as scratch:
            for name in visible:
                if PurePosixPath(name).name in _DESCRIPTIONS and name.count("/") <= 1:
                    self._download(hub, head, name, scratch)
            try:
                contents = read_contents(Place(scratch))
                if contents and not contents.is_whole:
                    return head.files.intersection(contents.files)
                ours = release_files(Place(scratch))
            except GecforgeError:
                raise GecforgeError(
                    f"{self.repo}: holds files that are not a gecforge release, such as {visible[0]}; "
                    "name a new repository"
                ) from None
            if not self.overwrite:
                raise GecforgeError(f"{self.repo}: already holds a release; pass --overwrite to replace it")
            if contents:  # Cards are often edited on the Hub's own pages.
                unfinished = unfinished_card().encode()
                found = [name for name in Place(scratch).listing() if Path(scratch, name).read_bytes() != unfinished]
                refuse_edited(Place(scratch), sorted(found), contents.checksums, self.repo)
        return head.files & ours

    def _send(self, hub: HfApi, folder: Path, names: Collection[str], ours: set[str], parent: str | None) -> None:
        """Large files go ahead, in parts, so that nothing shows in the repository until all of them have arrived."""
        in_order = sorted(names, key=lambda name: (name in _DESCRIPTIONS, name))
        additions = [CommitOperationAdd(name, folder / name) for name in in_order]
        # The client notes now which files are unchanged, and later leaves those out of their commit. So a file that
        # our first commit may change must not go ahead.
        ahead = [addition for addition in additions if addition.path_in_repo not in _DESCRIPTIONS]
        for start in range(0, len(ahead), _MOST_FILES):
            hub.preupload_lfs_files(self.repo, ahead[start : start + _MOST_FILES], repo_type="dataset")
        deletions = [CommitOperationDelete(name) for name in sorted(ours.difference(names))]
        for changes in _commits([*deletions, *additions], ours.union(names)):
            # With its parent named, a commit fails if someone has changed the repository since we looked.
            made = hub.create_commit(
                self.repo, changes, commit_message=_MESSAGE, repo_type="dataset", parent_commit=parent
            )
            parent = made.oid

    def _read_back(self, hub: HfApi, folder: Path, names: Collection[str], replaced: set[str]) -> None:
        """Raise unless the Hub now serves this release, and nothing of the one before it."""
        head = self._head(hub)
        if lost := sorted(set(names) - head.files):
            raise GecforgeError(f"{self.repo}: the Hub left out {lost[0]}; does a .gitignore there name it?")
        if left := sorted(head.files.intersection(replaced).difference(names)):
            raise GecforgeError(f"{self.repo}: the Hub still has {left[0]} of the earlier release; delete it there")
        with TemporaryDirectory() as scratch:
            for name in sorted(names):
                served = head.large_files.get(name) or self._download(hub, head, name, scratch).sha256()
                if served != Place(str(folder / name)).sha256():
                    raise GecforgeError(
                        f"{self.repo}: the Hub's {name} is not the one that was sent; "
                        "delete it there, and publish again with --overwrite"
                    )

    def _older_revisions(self, hub: HfApi) -> list[str]:
        """Git keeps what was replaced. Squashing erases it from the main branch, and from nowhere else."""
        if self.erase_history:
            hub.super_squash_history(self.repo, repo_type="dataset", commit_message=_MESSAGE)
        refs = hub.list_repo_refs(self.repo, repo_type="dataset", include_pull_requests=True)
        names = [ref.ref for ref in (*refs.branches, *refs.tags, *refs.converts, *(refs.pull_requests or ()))]
        return [name for name in names if name != _MAIN or not self.erase_history]


def _commits(changes: Sequence[CommitOperation], touched: Collection[str]) -> list[Sequence[CommitOperation]]:
    """One commit if the changes fit.

    Otherwise the first commit puts up a card that loads nothing, and lists every file that may be touched, so that a
    later run can take over. The last changes, which are the card and the other descriptions, stay together.
    """
    if len(changes) <= _MOST_FILES:
        return [changes]
    contents = Contents(format_version=2, is_whole=False, files=sorted(touched))
    opening = [CommitOperationAdd(CARD, unfinished_card().encode()), CommitOperationAdd(CONTENTS, contents.stored())]
    ends = reversed(range(len(changes), 0, -_MOST_FILES))
    return [opening, *(changes[max(end - _MOST_FILES, 0) : end] for end in ends)]
