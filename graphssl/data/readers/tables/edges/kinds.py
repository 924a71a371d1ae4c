"""What the names of an edge list's two columns say: whether they hold one kind of node or two."""

from graphssl.data import names

# Words that say only that a column holds ids.
_FILLERS = names.word_set(
    "id ids node nodes name vertex idx index key no nr num number code uuid guid uid ref fk pk hash token"
)
# Words that tell an edge's ends apart, and say nothing of what they are.
_DIRECTIONS = names.word_set(
    """from to source target src dst dest destination tgt trg origin orig start end head tail subject object in
    out left right first second one two home away a b u v i j x y s t d
    von nach quelle ziel origen destino origine origem desde hasta de vers cible van naar"""
)
# What one person is to another.
_PEERS = names.word_set(
    """friend follower followee followed following follows manager mgr boss supervisor reports mentor mentee
    spouse father mother colleague coauthor collaborator contact partner opponent referrer referee referred
    inviter invitee sender receiver recipient caller callee payer payee trustor trustee truster winner loser
    ego alter"""
)
# What anything is to another of its kind.
_RELATIONS = names.word_set(
    """parent child citing cited cites citation reference referenced related similar other linked neighbor
    neighbour peer next previous prev predecessor successor prerequisite dependency depends reply upstream
    downstream duplicate ancestor descendant"""
)
# Nouns in one line may be two words for the same nodes. Nouns in different lines are not.
_PEOPLE = """user customer client member person people account employee staff author writer reviewer reader viewer
listener visitor shopper buyer seller patient doctor physician student learner teacher driver player actor director
investor voter donor developer researcher inventor guest passenger subscriber candidate applicant worker cust"""
_THINGS = (
    "item product sku asin good article book isbn movie film anime song track game video app recipe",
    "paper publication article patent document doc news post comment tweet question answer page thread item",
    "company business firm merchant shop store restaurant vendor supplier organization organisation org employer",
    "place location venue poi city country station airport region circuit hotel restaurant",
    "group club team community department dept committee constructor subreddit forum channel",
    "category genre tag topic keyword label subject term word skill hashtag",
    "drug compound chemical medication ligand molecule",
    "gene protein enzyme",
    "disease diagnosis condition phenotype symptom",
    "order invoice basket transaction tx txn session visit",
    "race match event meeting",
    "course class exercise problem",
    "project repo repository job task",
    "journal conference",
)
_OTHER_THINGS = "artist album playlist ingredient device ad brand school hospital pathway plant pollinator"
_GROUPS = [names.word_set(line) for line in (_PEOPLE, *_THINGS, *_OTHER_THINGS.split())]
_NOUNS = frozenset().union(*_GROUPS)


def _singular(word: str) -> str:
    forms = word, word.removesuffix("id"), word.removesuffix("s"), word.removesuffix("es"), f"{word[:-3]}y"
    return next((form for form in forms if form in _NOUNS or form in _PEERS or form in _RELATIONS), word)


def _words(name: str) -> list[str]:
    found = names.words(name.rpartition("ID(")[2])
    return [_singular(word) for word in found if word not in _FILLERS and not word.isdigit()]


def _content(name: str) -> list[str]:
    """The words that say what the nodes are."""
    return [word for word in _words(name) if word not in _DIRECTIONS | _PEERS | _RELATIONS]


def noun(name: str) -> str | None:
    """Of `product_category_id`, `category`."""
    return next((word for word in reversed(_content(name)) if word in _NOUNS), None)


def names_nodes(name: str) -> bool:
    """Whether a column is named as an edge's end could be."""
    found = _words(name)
    return names.is_id(name) or noun(name) is not None or not found or is_relation(name)


def is_relation(name: str) -> bool:
    """Such as `manager` or `parent_id`."""
    return not (_PEERS | _RELATIONS).isdisjoint(_words(name))


def are_two_kinds(first: str, second: str) -> bool | None:
    """Whether the two columns are named like different kinds of node, or `None` if their names leave it open."""
    if "_ID(" in first and "_ID(" in second:  # Neo4j's id spaces.
        return names.kind_of(first) != names.kind_of(second)
    if _content(first) == _content(second):
        return None if {names.key(first), names.key(second)} == {"u", "i"} else False
    nouns = [noun(name) for name in (first, second)]
    if nouns[0] and nouns[1]:
        if nouns[0] == nouns[1]:
            return False
        return None if any(set(nouns) <= group for group in _GROUPS) else True
    for name, other in ((first, second), (second, first)):
        words, thing = set(_words(name)), noun(other)
        if _content(name):
            continue
        if words & _RELATIONS or (words & _PEERS and (thing in _GROUPS[0] or not _content(other))):
            return False
        if words == {"subject"} and thing:  # Of a paper or a course, and not of a sentence.
            return True
    return None


def kind_names(first: str, second: str) -> tuple[str, str]:
    """What goes before the ids of each side, as in `user:1`."""
    found = [
        names.key(name.rpartition("ID(")[2]) if "_ID(" in name else names.stem(name) for name in (first, second)
    ]
    says_more = all(found) and found[0] != found[1] and _content(first) != _content(second)
    return (found[0], found[1]) if says_more else ("source", "destination")


def side_named(name: str, columns: tuple[str, str]) -> int | None:
    """The end that a node table's column or file is named after, as `driverId` and `drivers.csv` are."""
    kinds, words = kind_names(*columns), _words(name)
    exact = [side for side in (0, 1) if names.kind_of(name) == kinds[side] or words == _words(columns[side]) != []]
    alike = [side for side in (0, 1) if noun(name) is not None and noun(name) == noun(columns[side])]
    plural = [side for side in (0, 1) if f"{kinds[side]}s" in words]
    return found[0] if len(found := exact or alike or plural) == 1 else None
