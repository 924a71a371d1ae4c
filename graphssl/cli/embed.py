"""`graphssl embed`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from graphssl.cli.flags import Parser
from graphssl.cli.process import tune_process
from graphssl.config.fields import build_group, fields_of, read_settings
from graphssl.config.inference import EmbedSettings
from graphssl.config.reading import ReadOptions, ReadRequest
from graphssl.errors import InputError

logger = logging.getLogger(__name__)


def embed(arguments: Sequence[str]) -> None:
    """Write an embedding of each node or graph, with its id."""
    parser = Parser("embed", embed.__doc__)
    parser.add_argument("--out", help="A new .npz, .csv or .parquet file. Default: vectors.npz.")
    parser.add_group("input", EmbedSettings)
    parser.add_group("reading", ReadOptions)
    typed = parser.typed(arguments)
    out = Path(typed.pop("out", "vectors.npz")).expanduser()
    explicit = read_settings(typed, None, fields_of([EmbedSettings, ReadOptions]))
    chosen = build_group(EmbedSettings, explicit)
    request = ReadRequest().updated(
        **{name: explicit[name] for name in fields_of([ReadOptions]) if name in explicit}
    )
    if chosen.checkpoint is None:
        raise InputError("There is no encoder to embed with. Give --checkpoint the folder of a pretraining run.")

    tune_process()
    from graphssl.report.export import guard_notice, require_writable, write_embeddings

    require_writable(out)
    from graphssl.workflows.encoder import load

    encoder = load(chosen.checkpoint)
    data = encoder.dataset(chosen.data, request)
    logger.info("%s", data.with_notes())
    level = data.level(chosen.level)
    embeddings = encoder.embed_dataset(data, level)
    guarded = write_embeddings(out, data.ids(level), embeddings)
    logger.info("Wrote %s %s embeddings of width %d to %s", f"{len(embeddings):,}", level, encoder.width, out)
    if guarded:
        logger.warning("%s", guard_notice(guarded, out))
