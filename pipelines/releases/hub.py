"""Upload a release to the Hugging Face Hub, in one commit."""

from pathlib import Path

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from gecforge.pipelines.releases.croissant import CROISSANT
from gecforge.schemas.exceptions import GecforgeError

_HUBS_OWN = {".gitattributes"}


def _stale_files(hub: HfApi, repo: str, public: bool, overwrite: bool) -> set[str]:
    try:
        known = hub.dataset_info(repo)
    except RepositoryNotFoundError:
        hub.create_repo(repo, repo_type="dataset", private=not public)
        return set()
    if public == bool(known.private):
        now, flag = ("private", "leave out") if public else ("public", "pass")
        raise GecforgeError(f"{repo}: the repository is {now}; {flag} --public to publish there")
    files = {file.rfilename for file in known.siblings or ()} - _HUBS_OWN
    if files and CROISSANT not in files:
        raise GecforgeError(f"{repo}: holds files that are not a gecforge release; name a new repository")
    if files and not overwrite:
        raise GecforgeError(f"{repo}: already holds a release; pass --overwrite to replace it")
    return files


def upload(folder: Path, names: list[str], repo: str, public: bool, overwrite: bool) -> None:
    """Nothing shows in the repository unless all of it arrives."""
    if not (token := get_token()):
        raise GecforgeError(f"{repo}: not logged in to the Hub; run `hf auth login`. For a folder, write ./{repo}")
    hub = HfApi()
    try:
        stale = _stale_files(hub, repo, public, overwrite) - set(names)
        changes: list[CommitOperation] = [
            *(CommitOperationAdd(name, folder / name) for name in names),
            *map(CommitOperationDelete, sorted(stale)),
        ]
        hub.create_commit(repo, changes, commit_message="Publish with gecforge", repo_type="dataset")
    except GecforgeError:
        raise
    except Exception as error:  # The client raises its own errors, its transport's, and RuntimeError.
        cause = " ".join(str(error).replace(token, "TOKEN").split())
        raise GecforgeError(f"{repo}: the upload failed; run it again ({cause:.300})") from None
