"""The names that columns usually have. They match in any letter case, and without spaces or punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import permutations

_PAIRS = (
    "source target, source destination, source dest, src dst, src dest, src tgt, src trg, src target, from to, "
    "sender receiver, sender recipient, origin destination, origin dest, head tail, subject object, start end, "
    "parent child, citing cited, follower followee, caller callee, payer payee, orig dest"
)
ENDS = tuple(tuple(pair.split()) for pair in _PAIRS.split(", "))
# These words tell the ends apart in longer names, such as `from_account` and `to_account`.
_MARKS = "from to, source target, src dst, sender receiver, sender recipient, source destination, 1 2, a b, u v"
# These two kinds of node are numbered apart: user 1 is not item 1.
USERS, ITEMS = ("user", "customer"), ("item", "product", "movie", "book", "song", "artist", "business")
# Beside a user, these are such kinds too. They are no sure sign of an edge's end.
_THINGS = "anime article course game merchant news paper post recipe restaurant shop store track video"

ID = ("id", "nodeid", "node", "vertexid", "vertex", "name")
ROW_NUMBER = ("index", "idx", "unnamed0", "num", "row")
LABEL = ("label", "labels", "y", "class", "target")
WEIGHT = ("weight", "weights", "edgeweight", "strength")
TYPE = ("type", "edgetype", "relation", "relationtype", "relationship", "predicate")
TIME = ("time", "timestamp", "datetime", "date", "ts")
GRAPH = ("graphid", "graph", "graphidx", "graphindex")
SMILES = ("smiles", "canonicalsmiles", "isomericsmiles", "smi")
SPLIT = ("split", "set", "subset", "partition", "fold")
USUAL = frozenset(sum(ENDS, ID + LABEL + WEIGHT + TYPE + TIME + GRAPH + SMILES + USERS + ITEMS + ("split",)))


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=2**17)
def key(name: str) -> str:
    """Return a name in lower case and without spaces or punctuation. Names are compared in this form."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words(name: str) -> list[str]:
    """Return a name's words in lower case. `FromNodeId`, `from_node_id` and `From node ID` give the same."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def stem(name: str) -> str:
    """Return a name without the words that say only that it is a node's id."""
    return "".join(word for word in words(name) if word not in ("id", "node", "name", "vertex"))


def is_id(name: str) -> bool:
    """Return whether a name has a word for an id, as `id`, `new_id` and `Compound ID` do."""
    return not {"id", "uuid", "guid"}.isdisjoint(words(name))


def is_usual(name: str) -> bool:
    """Return whether a cell reads like a column's name. `node_7` and `id 7` read like values."""
    return key(name) in USUAL or stem(name) in USUAL or (len(name) < 30 and words(name)[-1:] == ["id"])


def is_telling(name: str) -> bool:
    """Return whether a usual name is hardly ever a value. `time`, `book` and `y` may well be values."""
    return is_id(name) or key(name) in ("node", "name", "label", "labels", "source", "src", "weight", *SMILES)


def matching(name: str, columns: Iterable[str]) -> str | None:
    """Return the column that `name` means, which is spelled exactly so or else is the only one spelled alike."""
    columns = list(columns)
    if name in columns:
        return name
    alike = [column for column in columns if key(column) == key(name)]
    return alike[0] if len(alike) == 1 else None


def end_pairs(columns: list[str]) -> list[tuple[str, str]]:
    """Return every two columns that are named like an edge's first and second node."""
    pairs = [*ENDS, *((user, item) for user in USERS for item in ITEMS)]
    by_stem = {stem(name): name for name in reversed(columns)}
    found = [(by_stem[first], by_stem[second]) for first, second in pairs if {first, second} <= set(by_stem)]
    if found:
        return found
    by_words = {tuple(words(name)): name for name in columns}
    for marks in map(str.split, _MARKS.split(", ")):
        for parts, name in by_words.items():
            other = tuple(marks[1] if word == marks[0] else word for word in parts)
            if other != parts and other in by_words:
                found.append((name, by_words[other]))
    return [pair for pair in found if not stem(pair[0]).strip("1a") or is_id(pair[0])] or found


def two_kinds(first: str, second: str) -> tuple[str, str] | None:
    """Return the two kinds of node if the names surely say so, as users and items or Neo4j's id spaces do."""
    spaces = [match[1] for name in (first, second) if (match := re.search(r"_ID\((.+)\)$", name))]
    if len(set(spaces)) == 2:
        return key(spaces[0]), key(spaces[1])
    kinds, things = (stem(first), stem(second)), (*ITEMS, *_THINGS.split())
    return (
        kinds if any(one in (*USERS, "author") and other in things for one, other in permutations(kinds)) else None
    )


def kind_of(name: str) -> str:
    """Return the kind of node that a column is named for, which is `movie` for `movieId` and for `id:ID(Movie)`."""
    return stem(name.rpartition(":ID(")[2])


def listed(names: Iterable[str]) -> str:
    """Return the first twenty names in quotes, for a message."""
    names = list(names)
    more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
    return ", ".join(repr(name[:60]) for name in names[:20]) + more or "none"
