"""Starting JAX on the devices and with the other processes that a command's flags name."""

import ipaddress
import logging
import os
import sys
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta

from graphssl.config.fields import Group, build_group, convert_all, fields_of
from graphssl.errors import InputError

# How long a silent process counts as alive, and how long the others wait while the first writes and scores the run.
_HEARTBEAT_SECONDS, _ENDING_SECONDS = 60, 7 * 24 * 3600


class Hosts(Group, frozen=True):
    """How this process finds the others of a run on several."""

    coordinator: Annotated[str | None, Meta(description="HOST:PORT of the process with index 0.")] = None
    processes: Annotated[Annotated[int, Meta(ge=1)] | None, Meta(description="How many share the run.")] = None
    process_index: Annotated[
        Annotated[int, Meta(ge=0)] | None, Meta(description="This one's number, from 0. That one writes the run.")
    ] = None
    distributed: Annotated[bool, Meta(description="Let JAX find those three, as it can under Slurm.")] = False

    def __post_init__(self) -> None:
        named = self.coordinator, self.processes, self.process_index
        if not self.distributed and None in named and named != (None, None, None):
            raise InputError(
                "--coordinator, --processes and --process-index go together. Give all, or --distributed."
            )
        if None not in named[1:] and named[2] >= named[1]:  # type: ignore[operator]
            raise InputError(f"--process-index {named[2]} is not below --processes {named[1]}. Count from 0.")
        if self.coordinator is not None:
            host, _, port = self.coordinator.rpartition(":")
            if not (host and port.isdecimal() and 0 < int(port) < 2**16):
                raise InputError(
                    f"--coordinator {self.coordinator!r} is no HOST:PORT. Give one like 10.0.0.1:7000."
                )

    @classmethod
    def taken_from(cls, typed: dict[str, Any]) -> "Hosts":
        """Remove these flags from `typed`. They differ between a run's processes, so they are not its settings."""
        own = {name: typed.pop(name) for name in cls.__struct_fields__ if name in typed}
        return build_group(cls, convert_all(own, fields_of([cls])))


def start_jax(hosts: Hosts, devices: int | None) -> bool:
    """Join any other processes, and return whether this one writes the run. A CPU is split into `devices`."""
    import jax

    if hosts.distributed or hosts.coordinator:
        # That service catches SIGTERM and only notes it, for programs that ask.
        jax.config.update("jax_enable_preemption_service", False)
        try:
            jax.distributed.initialize(
                hosts.coordinator,
                hosts.processes,
                hosts.process_index,
                cluster_detection_method=None if hosts.distributed else "deactivate",
                heartbeat_timeout_seconds=_HEARTBEAT_SECONDS,
                shutdown_timeout_seconds=_ENDING_SECONDS,
                coordinator_bind_address=_bind_address(hosts.coordinator),
            )
        except (ValueError, RuntimeError) as error:
            raise InputError(
                f"Cannot join the other processes ({str(error).splitlines()[0]}). "
                "Give --coordinator, --processes and --process-index, with a free port that all can reach."
            ) from None
    if devices and devices > 1 and not hosts.distributed:
        with suppress(RuntimeError):  # JAX has started, in a program that calls the command.
            jax.config.update("jax_num_cpu_devices", max(devices // (hosts.processes or 1), 1))
    if devices and devices < jax.process_count():
        count = jax.process_count()
        raise InputError(f"{count} processes cannot share --devices {devices}. Give each --devices {count}.")
    if jax.process_index():
        logging.getLogger("graphssl").setLevel(logging.ERROR)
    return jax.process_index() == 0


def _bind_address(coordinator: str | None) -> str | None:
    """Return the address to listen on if it is given as a number. A name may mean another interface here."""
    with suppress(ValueError):
        ipaddress.ip_address((coordinator or "").rpartition(":")[0].strip("[]"))
        return coordinator
    return None


def abandon_others(code: int, message: str = "") -> None:
    """End at once if there are other processes. An orderly exit would wait for them, and they for this one."""
    if "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized():
        sys.stdout.flush()
        print(message, end="", file=sys.stderr, flush=True)
        os._exit(code)
