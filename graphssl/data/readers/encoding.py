"""Decoding text in the encodings that editors and spreadsheets save: UTF-8, UTF-16, UTF-32 and Windows-1252."""

import math

from graphssl.errors import InputError


def decode_text(content: bytes, where: str, notes: list[str] | None = None) -> str:
    """Return the text without its byte-order mark, and add to `notes` if it was read as Windows-1252.

    Every byte counts: the encoding is the first of these in which the whole of `content` is valid.
    """
    from charset_normalizer import from_bytes

    # The library also judges samples by how much they look like prose. Tables do not, so that is turned off.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(f"{where} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    if notes is not None and match.encoding == "cp1252":
        notes.append("it is not UTF-8, so it was read as Windows-1252")
    return str(match)
