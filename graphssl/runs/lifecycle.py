"""The life of a run's folder, for pretraining, fine-tuning and studies alike: open, lock, resume and finish.

run = Run(kind, folder, resume)
request = run.open(request, has_data=...)       # It checks the folder, and writes nothing.
with run.locked(data, fingerprint, config):     # It creates the run, or checks that it is the same one.
    ...
    run.finish()
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import filelock

from graphssl.config.editing import with_settings
from graphssl.config.reading import FILES
from graphssl.config.request import Request
from graphssl.data.dataset import Dataset
from graphssl.data.readers.load import OBJECTS
from graphssl.errors import InputError, Interrupted, keyword
from graphssl.runs.folder import require_own_files
from graphssl.runs.migrations.resuming import began_in_format_1, migrated_request
from graphssl.runtime import files, run_files
from graphssl.runtime.devices import DeviceMesh
from graphssl.training.state_files import FORMAT_VERSION, DamagedStateError, remove_states

R = TypeVar("R", bound=Request)

_LOCK = ".lock"
# Any run may be resumed with other values of these. The fingerprint shows whether its files hold the same data.
_ALWAYS_FREE = ("save_every", "memory", "devices", "data", *FILES)


@dataclass(frozen=True, kw_only=True)
class RunKind:
    """What sets one command's runs apart from those of the others."""

    command: str
    noun: str = "run"  # Messages call it this.
    arguments: str = "data"  # The Python call that resumes it begins with these.
    free_on_resume: tuple[str, ...] = ()  # It is still the same run if these settings change.
    extra_files: tuple[str, ...] = ()  # It writes these files and folders, beside those of every run.
    final_file: str | None = None  # Once this file exists, there is nothing left to resume.
    saved_when_stopped: str = ""  # This sentence says what an interrupt has left in the folder.


@dataclass(frozen=True)
class Run:
    """One run of a command. Without a folder it writes nothing, and cannot be resumed."""

    kind: RunKind
    folder: Path | None
    resume: bool = False

    @property
    def is_format_1(self) -> bool:
        """Whether it resumes a run of format 1, which must go on reading and splitting its data as it began."""
        return self.resume and self.folder is not None and began_in_format_1(self.folder)

    def on(self, mesh: DeviceMesh) -> "Run":
        """Return the run as this process sees it. Only the first of several processes writes to the folder."""
        return self if mesh.leads else Run(self.kind, None)

    def open(self, request: R, *, has_data: bool) -> R:
        """Check that the run can begin or go on in its folder, and write nothing.

        Args:
            request: The settings that the user gave.
            has_data: Whether the user passed data beside them, as a run on Python objects needs.

        Returns:
            `request` for a new run. For a resumed one, its saved settings with the changes that it allows.
        """
        if self.resume:
            return self._resumed(request, has_data)
        if folder := self.on(DeviceMesh(request.value("devices"))).folder:
            self._require_unused(folder)
        return request

    @contextmanager
    def locked(self, data: Dataset, fingerprint: str, config: bytes) -> Iterator[None]:
        """Create or resume the run, and keep other processes out of its folder while the block writes to it.

        Args:
            data: The run's data. An interrupt's message depends on whether a command can read it again.
            fingerprint: A digest of all that a resumed run must find unchanged.
            config: The content of `config.yaml`.
        """
        if self.folder is None:
            yield
            return
        begin = _continued if self.resume else _created
        with _lock(self.folder), begin(self.folder, fingerprint, config):
            try:
                yield
            except KeyboardInterrupt:
                raise self.interruption(data, self.kind.saved_when_stopped) from None

    def interruption(self, data: Dataset, saved: str) -> Interrupted:
        """Return the exception that says what was `saved`, and how to go on."""
        command, out = self.kind.command, str(self.folder)
        if data.source:
            return Interrupted(saved, command=[command, "--resume", "--out", out])
        return Interrupted(saved, call=f"graphssl.{command}({self.kind.arguments}, out={out!r}, resume=True)")

    def finish(self) -> None:
        """Remove the state that resuming needs. The fingerprint goes first, so that a part of it is never used."""
        if self.folder is not None:
            (self.folder / run_files.STATE / run_files.FINGERPRINT).unlink(missing_ok=True)
            remove_states(self.folder / run_files.STATE)

    def _require_unused(self, folder: Path) -> None:
        run_files.require_no_run(folder, "Choose another `out=`, or add `resume=True` if it is unfinished.")
        for name in self.kind.extra_files:
            if os.path.lexists(folder / name):
                raise InputError(
                    f"{folder} already has {name}, which a {self.kind.noun} would write to. Choose another `out=`."
                )

    def _resumed(self, request: R, has_data: bool) -> R:
        folder, noun = self.folder, self.kind.noun
        if folder is None:
            raise InputError(f"`resume=True` needs the {noun}'s folder. Give it with `out=`.")
        if self.kind.final_file and (folder / self.kind.final_file).is_file():
            raise InputError(
                f"The {noun} in {folder} has finished, so there is nothing to resume. Start a new one."
            )
        if not (has_state(folder) and (folder / run_files.CONFIG).is_file()):
            raise InputError(
                f"{folder} holds no run to resume: that needs its {run_files.CONFIG} and {run_files.STATE}/. "
                "Check the path, or leave out `resume=True` to start a run."
            )
        require_own_files(folder)
        saved = migrated_request(type(request).parse({}, folder / run_files.CONFIG))
        free = (*_ALWAYS_FREE, *self.kind.free_on_resume)
        for name in sorted(request.explicit.difference(free)):
            if not _agrees(name, asked := request.value(name), saved.value(name), name in saved.explicit):
                had = keyword(name, saved.value(name)) if name in saved.explicit else f"no {keyword(name)}"
                raise InputError(
                    f"The {noun} in {folder} has {had}, and cannot go on with {asked!r}. "
                    f"Leave that out, or start a new {noun}."
                )
        resumed = saved.inheriting(request, free)
        if not has_data and resumed.value("data") in (None, OBJECTS):
            raise InputError(f"The {noun} in {folder} began on Python objects. Resume it from Python, with them.")
        return resumed


def has_state(folder: Path) -> bool:
    """Return whether a run was created in `folder` and has not been finished."""
    return (folder / run_files.STATE / run_files.FINGERPRINT).is_file()


def _agrees(name: str, asked: Any, saved: Any, is_saved: bool) -> bool:
    """Return whether a run that was asked for this value of a setting could have saved that one."""
    if (name, asked) == ("sampler", "auto"):
        return True
    if name == "fan_out" and len(asked) == 1:  # One number is saved once for each hop.
        return set(saved) == set(asked)
    if name == "ignore":  # Features that copy the label, or that a checkpoint left out, are saved with these.
        return set(asked) <= set(saved)
    return is_saved and asked == saved


def _lock(folder: Path) -> AbstractContextManager[object]:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / _LOCK
    if path.is_symlink() or (path.exists() and path.stat().st_size):  # Locking empties the file.
        raise InputError(f"{path} is not graphssl's, and is never overwritten. Choose another `out=`.")
    try:
        return filelock.FileLock(path).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another process is training in {folder}. Wait for it, or choose another `out=`."
        ) from None


@contextmanager
def _created(folder: Path, fingerprint: str, config: bytes) -> Iterator[None]:
    run_files.require_no_run(folder)  # Another process may have been quicker since the run was opened.
    files.write_atomically(folder / run_files.STATE / run_files.VERSION, str(FORMAT_VERSION).encode())
    files.write_atomically(folder / run_files.STATE / run_files.FINGERPRINT, fingerprint.encode())
    files.write_atomically(folder / run_files.CONFIG, config)
    yield


@contextmanager
def _continued(folder: Path, fingerprint: str, config: bytes) -> Iterator[None]:
    """Write the changed settings, and take them back if the run cannot read its state."""
    if (folder / run_files.STATE / run_files.FINGERPRINT).read_bytes() != fingerprint.encode():
        raise InputError(f"The run in {folder} began on other data or weights. Give those, or start a new run.")
    original = (folder / run_files.CONFIG).read_bytes()
    if (edited := with_settings(original, config)) != original:
        files.write_atomically(folder / run_files.CONFIG, edited)
    try:
        yield
    except DamagedStateError:
        files.write_atomically(folder / run_files.CONFIG, original)
        raise
