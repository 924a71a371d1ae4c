"""One kind of node or two, where the columns' names, the node tables and the ids do not all agree."""

import itertools

import numpy as np
import pytest

from graphssl import load_data
from tests.messages import refused
from tests.tables import load, values

ASKS = r"give --bipartite.* --unipartite"
_DRAWN = np.random.default_rng(0).random((30, 20)) < 0.3
_DRAWN[:, 0] = _DRAWN[0] = True
# Thirty of one thing and twenty of another, each numbered from 1.
TWO_NUMBERINGS = "".join(f"{first},{second}\n" for first, second in np.argwhere(_DRAWN) + 1)


def table(header, rows):
    return f"{header}\n" + "".join(f"{row},{row * 7 % 11}\n" for row in range(1, rows + 1))


def test_a_plain_id_that_covers_both_columns_by_chance_settles_nothing(tmp_path):
    edges = f"bird,island\n{TWO_NUMBERINGS}"
    with refused(ASKS):
        load(tmp_path, edges, nodes=table("id,wing", 30))
    assert load(tmp_path, edges, nodes=table("id,wing", 30), bipartite=True).num_nodes == 50


@pytest.mark.parametrize("header", ["customer_id,contact_id", "user_id,partner_id"])
def test_a_word_for_a_peer_does_not_outweigh_two_numberings(tmp_path, header):
    with refused(ASKS):
        load(tmp_path, f"{header}\n{TWO_NUMBERINGS}")


def test_source_and_target_are_one_kind_unless_they_have_ratings(tmp_path):
    assert load(tmp_path, f"source,target\n{TWO_NUMBERINGS}").num_nodes == 30
    with refused(ASKS):
        load(tmp_path, "source,target,rating\n" + TWO_NUMBERINGS.replace("\n", ",4\n"))


def test_a_firm_that_both_supplies_and_buys_is_one_node(tmp_path):
    def chain(firms):
        return "supplier,customer\n" + "".join(f"{one},{other}\n" for one, other in itertools.pairwise(firms))

    firms = ["Acme", "Globex", "Initech", "Hooli", "Wonka"]
    assert load(tmp_path, chain(firms)).ids().tolist() == firms
    with refused(ASKS):
        load(tmp_path, chain(["F1", "F2", "F3", "F4", "F5"]))


def test_the_same_ids_in_both_columns_and_no_loop_are_one_kind(tmp_path):
    rows = "".join(f"{node},{(node + step) % 30}\n" for node in range(30) for step in (1, 4, 9))
    assert load(tmp_path, f"predator,prey\n{rows}").num_nodes == 30


def test_lists_of_each_user_s_items_are_not_read_as_one_kind(tmp_path):
    text = "".join(" ".join(map(str, [user, *np.flatnonzero(row)])) + "\n" for user, row in enumerate(_DRAWN))
    with refused(ASKS):
        load(tmp_path, text)
    assert load(tmp_path, text, bipartite=True).num_nodes == 50


def test_a_folder_gives_each_side_its_table_with_the_nodes_that_have_no_edge(tmp_path):
    (tmp_path / "ratings.csv").write_text(f"user_id,movie_id\n{TWO_NUMBERINGS}")
    (tmp_path / "users.csv").write_text(table("user_id,age", 32))
    (tmp_path / "movies.csv").write_text(table("movie_id,stars", 24))
    data = load_data(tmp_path)
    assert data.sides.tolist() == [node.startswith("movie") for node in data.ids()]
    assert (data.num_nodes, data.sides.sum()) == (56, 24)
    stars = dict(zip(data.ids(), values(data.columns["stars"]), strict=True))
    assert (stars["movie:24"], stars["user:24"]) == (24 * 7 % 11, None)
