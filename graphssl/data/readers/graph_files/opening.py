"""What the readers of one-file graph formats share: the limits, and the file's bytes, text or XML tree."""

import io
import re
from pathlib import PurePosixPath
from xml.etree import ElementTree
from xml.parsers import expat

from graphssl.data.readers.archive import COMPRESSED, Archive
from graphssl.data.readers.encoding import decode_text
from graphssl.errors import InputError

MAX_BYTES = 2**30
MAX_NESTING = 64


def _unpacked(file: str) -> PurePosixPath:
    path = PurePosixPath(file)
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def graph_name(file: str) -> str:
    return _unpacked(file).stem


def format_suffix(file: str) -> str:
    """Return the suffix that names the format: `.gexf` for `club.GEXF.gz`."""
    return _unpacked(file).suffix.lower()


def is_one_file(archive: Archive) -> bool:
    """Tell whether the user named a file, or a folder or zip that holds no other."""
    return sum(not name.endswith("/") for name in archive.names) == 1


def _read_within_limit(archive: Archive, file: str) -> bytes:
    where = archive.describe(file)
    with archive.open(file) as stream:
        content = io.BytesIO()
        while content.tell() <= MAX_BYTES and (block := stream.read(2**24)):
            content.write(block)
    if content.tell() > MAX_BYTES:
        raise InputError(f"{where} is over {MAX_BYTES // 2**30} GiB, the limit for its format. Give an edge list.")
    return content.getvalue()


def read_text(archive: Archive, file: str) -> str:
    """Return the file's text, with a line feed at every line's end."""
    text = decode_text(_read_within_limit(archive, file), archive.describe(file))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_start(archive: Archive, file: str) -> str:
    """Return the first few thousand characters, as far as they are ASCII, in lower case."""
    with archive.open(file) as stream:
        return stream.read(2**13).replace(b"\0", b"").decode("ascii", "ignore").lower()


def read_xml(archive: Archive, file: str, form: str) -> ElementTree.Element:
    """Return the root of a file that is within the limits. `form` names the format in a message."""
    where, raw = archive.describe(file), _read_within_limit(archive, file)
    # An editor may save a file in another encoding, and leave its first line saying UTF-8.
    is_declared = re.match(rb"""(?i)<\?xml[^>]*encoding=["'](?!utf)""", raw)
    content = raw if is_declared else decode_text(raw, where).lstrip()
    try:
        _check_xml(content, where)
        return ElementTree.fromstring(content)
    except InputError:
        raise
    except (expat.ExpatError, SyntaxError, ValueError, LookupError) as error:
        raise damaged(where, form, error) from None


def damaged(where: str, form: str, cause: object) -> InputError:
    cause = str(cause)[:200]
    return InputError(f"{where} is cut off or is not valid {form} ({cause}). Correct it or export it again.")


def too_deep(where: str) -> InputError:
    return InputError(f"{where} is nested over {MAX_NESTING} deep, which is the limit. Flatten it.")


def _check_xml(content: bytes | str, where: str) -> None:
    """Refuse deep nesting and entities before a tree is built. Entities could expand without bound."""
    depth = 0

    def enter(*_: object) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING:
            raise too_deep(where)

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse(name: str, *_: object) -> None:
        raise InputError(f"{where} declares the XML entity {name!r}, and none is allowed. Write its text out.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = enter, leave, refuse
    parser.Parse(content, True)
