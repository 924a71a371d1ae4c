"""Public data sets by name: where each comes from and where it is kept."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from pathlib import Path

from platformdirs import user_cache_path

from graphssl.data.storage.catalogue import OGB, PLANETOID_NAMES, TU_NAMES
from graphssl.errors import InputError

logger = logging.getLogger(__name__)

PLANETOID_URL = "https://github.com/kimiyoung/planetoid/raw/master/data"
TU_URL = "https://www.chrsmrrs.com/graphkerneldatasets"
OGB_URL = "https://snap.stanford.edu/ogb/data"
PPI_URL = "https://data.dgl.ai/dataset"
KNOWN = {name.lower(): name for name in (*PLANETOID_NAMES, *TU_NAMES, *OGB, "PPI")}
# A message cannot list all the names, so it gives these.
EXAMPLES = "cora, pubmed, mutag, nci1, ppi, ogbn-arxiv, ogbl-collab, ogbg-molhiv or tu:NAME"

# The progress callback takes a file's name, and yields a function of the bytes done and the total, if known.
# Any command may start a download, so the terminal sets the callback once, around the whole command.
Watcher = Callable[[str], AbstractContextManager[Callable[[int, int | None], None]]]
watcher: ContextVar[Watcher] = ContextVar("watcher", default=lambda _: nullcontext(lambda *_: None))


def data_home() -> Path:
    """Return the folder for downloads: `GRAPHSSL_DATA`, or one in the user's cache."""
    if home := os.environ.get("GRAPHSSL_DATA"):
        return Path(home).expanduser()
    return user_cache_path("graphssl") / "data"


def known(source: str) -> str | None:
    """Return the canonical spelling of a name that can be downloaded, or `None`.

    `tu:NAME` reaches any TU data set.
    """
    if match := re.fullmatch(r"(?i:tu):([A-Za-z0-9][\w-]*)", source, re.ASCII):
        return match[1].lower() if KNOWN.get(match[1].lower()) in TU_NAMES else f"tu:{match[1]}"
    return next((name for name in (source.lower(), source.lower().replace("_", "-")) if name in KNOWN), None)


def locate(name: str) -> tuple[Path, dict[Path, str]]:
    """Return the path to read for a known name, and the address of each file that it needs."""
    name = name.removeprefix("tu:") if name.startswith("tu:") else KNOWN[name.lower()]
    if name in PLANETOID_NAMES:
        from graphssl.data.readers.benchmarks.planetoid import PARTS

        folder = data_home() / "planetoid" / name
        files = [f"ind.{name.lower()}.{part}" for part in PARTS]
        return folder, {folder / file: f"{PLANETOID_URL}/{file}" for file in files}
    if name in OGB:
        folder, url = data_home() / "ogb" / name.replace("-", "_"), f"{OGB_URL}/{OGB[name].address}.zip"
    elif name == "PPI":
        folder, url = data_home() / "ppi" / name, f"{PPI_URL}/ppi.zip"
    else:
        folder, url = data_home() / "tu" / name, f"{TU_URL}/{name}.zip"
    archive = folder / url.rpartition("/")[2]
    # A copy that is unpacked, as OGB's and PyTorch Geometric's loaders leave it, is used as it is.
    if not archive.exists() and any(any(folder.glob(files)) for files in ("raw/*", "*_A.txt", "*_graph.json")):
        return folder, {}
    return archive, {archive: url}


class _PoochProgress:
    """An adapter from the progress bar that pooch expects to a callback."""

    def __init__(self, show: Callable[[int, int | None], None]) -> None:
        self.show, self.done, self.total = show, 0, 0

    def update(self, count: int) -> None:
        self.done += count
        self.show(min(self.done, self.total or self.done), self.total or None)

    def reset(self) -> None:
        """Do nothing. pooch calls this when it has finished, and the bar should stay full."""

    close = reset


def fetch(name: str) -> Path:
    """Download the files of `name` that are not there yet. A broken download leaves nothing behind."""
    path, addresses = locate(name)
    for file, url in addresses.items():
        if file.exists() or file.is_symlink():  # A link to a disk that is not mounted is not ours to replace.
            continue
        import pooch

        logger.info("Downloading %s", url)
        level = pooch.get_logger().level
        pooch.get_logger().setLevel(logging.WARNING)
        try:
            with watcher.get()(file.name) as show:
                downloader = pooch.HTTPDownloader(progressbar=_PoochProgress(show), chunk_size=2**16)
                # The publishers give no checksums, and an archive can be repacked with the same content.
                pooch.retrieve(url, known_hash=None, fname=file.name, path=file.parent, downloader=downloader)
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause, check = (f"HTTP {status}", "name") if status else (type(error).__name__, "connection")
            raise InputError(
                f"Could not download {url} ({cause}). Check the {check}, save the file as {file} yourself, "
                "or give `data=` the path of a copy."
            ) from error
        finally:
            pooch.get_logger().setLevel(level)
    return path
