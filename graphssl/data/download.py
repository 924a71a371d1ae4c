"""Public data sets by name: where each comes from and where it is kept."""

import logging
import os
from pathlib import Path

from platformdirs import user_cache_path

from graphssl.data import planetoid
from graphssl.errors import InputError

logger = logging.getLogger(__name__)

PLANETOID_URL = "https://github.com/kimiyoung/planetoid/raw/master/data"
TU_URL = "https://www.chrsmrrs.com/graphkerneldatasets"
PLANETOID_NAMES = ("Cora", "CiteSeer", "PubMed")
TU_NAMES = ("MUTAG", "PROTEINS", "NCI1", "ENZYMES", "IMDB-BINARY", "REDDIT-BINARY")
KNOWN = {name.lower(): name for name in PLANETOID_NAMES + TU_NAMES}


def data_home() -> Path:
    """`GRAPHSSL_DATA`, or a folder in the user's cache."""
    if home := os.environ.get("GRAPHSSL_DATA"):
        return Path(home).expanduser()
    return user_cache_path("graphssl") / "data"


def locate(name: str) -> tuple[Path, dict[Path, str]]:
    """The path to read for a known name, and the address of each file that it needs."""
    name = KNOWN[name.lower()]
    if name in PLANETOID_NAMES:
        folder = data_home() / "planetoid" / name
        files = [f"ind.{name.lower()}.{part}" for part in planetoid.PARTS]
        return folder, {folder / file: f"{PLANETOID_URL}/{file}" for file in files}
    archive = data_home() / "tu" / name / f"{name}.zip"
    return archive, {archive: f"{TU_URL}/{name}.zip"}


def fetch(name: str) -> Path:
    """Download the files of `name` that are not there yet. A broken download leaves nothing behind."""
    path, addresses = locate(name)
    for file, url in addresses.items():
        if file.exists():
            continue
        import pooch

        logger.info("Downloading %s", url)
        pooch.get_logger().setLevel(logging.WARNING)
        try:
            # The publishers give no checksums, and an archive can be repacked with the same content.
            pooch.retrieve(url, known_hash=None, fname=file.name, path=file.parent)
        except OSError as error:
            raise InputError(
                f"Could not download {url} ({type(error).__name__}). Check the connection, save the file as "
                f"{file} yourself, or give --data the path of a copy."
            ) from error
    return path
