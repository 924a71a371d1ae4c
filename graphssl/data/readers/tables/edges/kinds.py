"""A vocabulary for telling from two column names whether they hold one kind of node or two."""

from graphssl.data import names

# These words say only that a column holds ids.
_FILLERS = names.word_set(
    "id ids node nodes name vertex idx index key no nr num number code uuid guid uid ref fk pk hash token"
)
# These words tell an edge's ends apart, and say nothing of what they are.
_DIRECTIONS = names.word_set(
    """from to source target src dst dest destination tgt trg origin orig start end head tail subject object in
    out left right first second one two home away a b u v i j x y s t d
    von nach quelle ziel origen destino origine origem desde hasta de vers cible van naar bron doel para
    destinazione источник цель откуда куда 起点 终点 pickup dropoff white black"""
)
# These words say what one person is to another.
_PEERS = names.word_set(
    """friend follower followee followed following follows manager mgr boss supervisor reports mentor mentee
    spouse father mother colleague coauthor collaborator contact partner opponent referrer referee referred
    inviter invitee sender receiver recipient caller callee payer payee trustor trustee truster winner loser
    ego alter rater ratee giver nominee counterparty absender empfänger freund remitente destinatario amigo
    expéditeur destinataire ami отправитель получатель"""
)
# These words say what anything is to another of its kind.
_RELATIONS = names.word_set(
    """parent child citing cited cites citation reference referenced related similar other linked neighbor
    neighbour peer next previous prev predecessor successor prerequisite dependency depends reply upstream
    downstream duplicate ancestor descendant subsidiary"""
)
# Nouns in one line may be two words for the same nodes. Nouns in different lines are not.
_PEOPLE = """user customer client member person people account employee staff author writer reviewer reader viewer
listener visitor shopper buyer seller patient doctor physician student learner teacher driver player actor director
investor voter donor developer researcher inventor guest passenger subscriber candidate applicant worker cust
senator legislator rider"""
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
_OTHER_THINGS = """artist album playlist ingredient device ad brand school hospital pathway plant pollinator host
parasite bill territory listing virus campaign startup"""
# Nobody is their own doctor, teacher or driver.
_EXCLUSIVE_ROLES = ("doctor patient", "physician patient", "teacher student", "driver rider", "driver passenger")
# Beside these nouns, a `parent` or a `child` is more often a person than a place in a tree.
_FAMILY_LIFE = names.word_set("school hospital teacher doctor physician course class club drug medication")
# Each line is an English noun, and then its forms in other languages.
_TRANSLATED = """user nutzer benutzer usuario usuário utilisateur utente gebruiker пользователь 用户 ユーザー
customer kunde kunden cliente klant klient клиент 客户 顾客 顧客
patient patienten paciente paziente patiënt пациент 患者
student studenten schüler estudiante alumno aluno étudiant élève studente студент 学生
employee mitarbeiter empleado employé funcionario dipendente сотрудник 员工
author autor autoren autores auteur autore автор 作者
product produkt produkte producto produit produto prodotto товар продукт 商品 产品
article artikel articulo artículo artigo articolo статья
movie filme pelicula película фильм 电影
book buch bücher libro livre livro boek книга 图书
drug medikament medikamente medicamento médicament farmaco fármaco лекарство 药物
course kurs kurse curso cours corso курс 课程
order bestellung auftrag pedido commande ordine заказ 订单
project projekt projekte proyecto projet projeto progetto проект 项目
company unternehmen firma empresa entreprise azienda компания 公司
store filiale tienda magasin loja negozio магазин
group gruppe verein grupo groupe gruppo группа
category kategorie categoria categoría catégorie категория"""
_ENGLISH = {word: line.split()[0] for line in _TRANSLATED.splitlines() for word in line.split()[1:]}
_GROUPS = [names.word_set(line) for line in (_PEOPLE, *_THINGS, *_OTHER_THINGS.split())]
_NOUNS = frozenset().union(*_GROUPS)


def _singular(word: str) -> str:
    """Return the vocabulary's form of a word, which is English, singular and without an ending such as `id`."""
    endings = "", "id", "s", "es", "key", "nr", "nummer"
    forms = [_ENGLISH.get(form, form) for form in (*map(word.removesuffix, endings), f"{word[:-3]}y")]
    return next((form for form in forms if form in _NOUNS or form in _PEERS or form in _RELATIONS), word)


def _words(name: str) -> list[str]:
    found = names.words(name.rpartition("ID(")[2])
    return [_singular(word) for word in found if word not in _FILLERS and not word.isdigit()]


def _content(name: str) -> list[str]:
    """Return the words that say what the nodes are."""
    return [word for word in _words(name) if word not in _DIRECTIONS | _PEERS | _RELATIONS]


def noun(name: str) -> str | None:
    """Return the last known noun in a name, which is `category` for `product_category_id`."""
    return next((word for word in reversed(_content(name)) if word in _NOUNS), None)


def names_nodes(name: str) -> bool:
    """Return whether a column is named as an edge's end could be."""
    found = _words(name)
    return names.is_id(name) or noun(name) is not None or not found or is_relation(name)


def is_end_name(name: str) -> bool:
    """Return whether a name has only words that are known to name an edge's end, as `Ziel` and `kunde_id` do."""
    found = _words(name)
    is_short = len(name) < 3 and name.isascii()
    return bool(found) and not is_short and set(found) <= _DIRECTIONS | _PEERS | _RELATIONS | _NOUNS


def are_synonyms(first: str, second: str) -> bool:
    """Return whether two names say the same, as `driverId` and `driverRef` do."""
    return _words(first) == _words(second)


def differ_by_direction(first: str, second: str) -> bool:
    """Return whether two names differ only in words such as `from` and `to`, or in a number."""
    return set(_words(first)) ^ set(_words(second)) <= _DIRECTIONS


def is_named_after(file: str, column: str) -> bool:
    """Return whether a file's name is only the noun of a column, as `movies.csv` is of `movieId`."""
    return _words(file.partition(".")[0]) == _words(column) == [noun(column)]


def is_relation(name: str) -> bool:
    """Return whether a name says what one node is to another, as `manager` and `parent_id` do."""
    return not (_PEERS | _RELATIONS).isdisjoint(_words(name))


def are_exclusive_roles(first: str, second: str) -> bool:
    """Return whether two columns name roles that one person cannot have in the same row."""
    return any({noun(first), noun(second)} == set(roles.split()) for roles in _EXCLUSIVE_ROLES)


def are_two_kinds(first: str, second: str) -> bool | None:
    """Return whether two columns are named like different kinds of node, or `None` if that is open."""
    if "_ID(" in first and "_ID(" in second:  # Neo4j names each end's id space.
        return names.kind_of(first) != names.kind_of(second)
    if names.key(first) == "uid" and names.key(second) in ("iid", "mid"):
        return True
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
        if words & {"parent", "child"} and thing in _FAMILY_LIFE:
            return None
        if words & _RELATIONS or (words & _PEERS and (thing in _GROUPS[0] or not _content(other))):
            return False
        if words == {"subject"} and thing:  # This is the subject of a paper, not that of a triple.
            return True
        if words == {"target"} and thing in ("drug", "compound", "ligand"):
            return True
    return None


def kind_names(first: str, second: str) -> tuple[str, str]:
    """Return the prefix for the ids of each side, as `user` is in `user:1`."""
    found = [
        names.key(name.rpartition("ID(")[2]) if "_ID(" in name else names.stem(name) for name in (first, second)
    ]
    says_more = all(found) and found[0] != found[1] and _content(first) != _content(second)
    return (found[0], found[1]) if says_more else ("source", "destination")


def side_named(name: str, columns: tuple[str, str]) -> int | None:
    """Return the end that a node table's column or file is named after, as `driverId` and `drivers.csv` are."""
    kinds, words = kind_names(*columns), _words(name)
    exact = [side for side in (0, 1) if names.kind_of(name) == kinds[side] or words == _words(columns[side]) != []]
    alike = [side for side in (0, 1) if noun(name) is not None and noun(name) == noun(columns[side])]
    plural = [side for side in (0, 1) if f"{kinds[side]}s" in words]
    return found[0] if len(found := exact or alike or plural) == 1 else None
