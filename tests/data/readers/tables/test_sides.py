"""Whether an edge list's two columns hold one kind of node or two, and tables for one side."""

import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.readers.load import read_data
from graphssl.workflows.pairs import node_numbers, read_pairs
from tests.messages import refused
from tests.tables import load, values, weighted

# Five of one thing and three of another, each numbered from 1.
ROWS = "1,1\n1,2\n2,2\n3,1\n3,3\n4,2\n5,3\n5,1\n4,3\n"
VISITS = f"patient_id,drug_id\n{ROWS}"
ASKS = r"give --bipartite.*give --unipartite"


def as_text(pairs, header="foo,bar"):
    return "".join([f"{header}\n" if header else "", *(",".join(map(str, row)) + "\n" for row in pairs)])


@pytest.mark.parametrize(
    "header",
    """patient_id,drug_id author,paper customer,product driverId,raceId USERID,MOVIEID students,courses
    Gene,Disease paper_id,subject_id order_no,sku product_id,product_category_id from_user,to_item
    cust_id,store_id Kunde,Artikel kunden_id,artikel_nr cliente_id,producto_id 用户ID,商品ID uid,iid
    drug,target Kundennummer,Produktnummer""".split(),  # noqa: SIM905
)
def test_different_things_are_different_nodes(tmp_path, header):
    data = load(tmp_path, f"{header}\n{ROWS}")
    assert (data.num_nodes, data.num_edges, data.sides.sum()) == (8, 9, 3)


@pytest.mark.parametrize(
    "header",
    """source,target follower_id,followee_id sender,receiver txId1,txId2 user_id,friend_id
    employee_id,manager_id citing,cited parent,child home_team,away_team origin,dest
    from_account,to_account id,parent_id u,v V1,V2 movie_id,similar_movie_id winner_id,loser_id
    FromNodeId,ToNodeId buyer_account,seller_account gene_a,gene_b EmployeeId,ReportsTo
    paper_id,cited_paper_id nameOrig,nameDest start_station_id,end_station_id""".split(),  # noqa: SIM905
)
def test_roles_of_one_thing_are_the_same_nodes(tmp_path, header):
    assert load(tmp_path, f"{header}\n{ROWS}").ids().tolist() == list("12345")


@pytest.mark.parametrize("header", ["foo_id,bar_id", "donor_id,candidate_id", "Vogel,Insel", "u,i"])
def test_counted_ids_under_other_names_are_refused_until_a_flag_decides(tmp_path, header):
    with refused(rf"has 5 ids and .* has 3, with 3 in both.*{ASKS}"):
        load(tmp_path, f"{header}\n{ROWS}")
    assert load(tmp_path, f"{header}\n{ROWS}", bipartite=True).num_nodes == 8
    assert load(tmp_path, f"{header}\n{ROWS}", unipartite=True).num_nodes == 5


def test_a_flag_overrules_the_names(tmp_path):
    assert load(tmp_path, VISITS, unipartite=True).num_nodes == 5
    with refused("contradict"):
        load(tmp_path, VISITS, unipartite=True, bipartite=True)


@pytest.mark.parametrize("evidence", ["text", "scattered", "reciprocal", "no loops"])
def test_values_can_show_one_kind(tmp_path, evidence):
    rng = np.random.default_rng(0)
    pairs = rng.integers(200, size=(3000 if evidence == "no loops" else 400, 2))
    rows = {
        "text": np.char.add("n", pairs.astype(str)),
        "scattered": rng.integers(10**9, size=200)[pairs],
        "reciprocal": np.vstack([pairs, pairs[:200, ::-1]]),
        "no loops": pairs[pairs[:, 0] != pairs[:, 1]],
    }[evidence]
    data = load(tmp_path, as_text(rows))
    assert data.num_nodes == len(np.unique(rows))
    assert data.reading["unipartite_ends"] == ("foo", "bar")


@pytest.mark.parametrize(("users", "items", "rows"), [(30, 30, 600), (300, 40, 2000), (500, 500, 900), (9, 7, 25)])
@pytest.mark.parametrize("step", [1, 100])
def test_two_numberings_never_pass_for_one(tmp_path, users, items, rows, step):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        pairs = np.column_stack([rng.integers(users, size=rows), (items * rng.random(rows) ** 2).astype(int)])
        with refused(ASKS):
            load(tmp_path, as_text(np.unique(pairs, axis=0) * step))


def test_ratings_without_a_header_are_refused_and_plain_edges_are_not(tmp_path):
    rng = np.random.default_rng(0)
    ratings = np.column_stack([np.arange(200) // 10 + 1, rng.integers(1, 300, 200), rng.integers(1, 6, 200)])
    for text in (as_text(ratings, ""), "1,1,5\n1,2,3\n2,1,4\n3,2,1\n"):
        with refused(ASKS):
            load(tmp_path, text)
    assert load(tmp_path, ROWS).num_nodes == 5
    assert load(tmp_path, "1,2,5\n2,3,3\n3,1,4\n").num_nodes == 3


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("nodes.csv", "drug_id,dose,label\n3,30,a\n1,10,b\n2,20,a\n4,40,b\n"),
        ("drugs.csv", "id,dose,label\n3,30,a\n1,10,b\n2,20,a\n4,40,b\n"),
        ("nodes.csv", "id,dose,label\n3,30,a\n1,10,b\n2,20,a\n"),
        ("nodes.csv", "id,dose,label\n3.0,30,a\n1.0,10,b\n2.0,20,a\n"),
    ],
    ids=["by column", "by file", "by ids", "as floats"],
)
def test_a_table_may_list_one_side(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    data = load(tmp_path, VISITS, nodes=tmp_path / name)
    found = dict(zip(data.ids(), zip(values(data.columns["dose"]), data.labels(), strict=True), strict=True))
    assert [found[node] for node in ("drug:1", "drug:3", "patient:1")] == [(10, "b"), (30, "a"), (None, "")]
    assert data.sides.tolist() == [node.startswith("drug") for node in data.ids()]
    assert data.num_edges == 9


def test_a_table_for_one_side_must_list_all_of_it(tmp_path):
    with refused(r"the node 'drug:3' is not in .* lacks 1 of the edges' 3"):
        load(tmp_path, VISITS, nodes="drug_id,dose\n1,10\n2,20\n")


def test_a_table_that_could_be_of_either_side_is_refused(tmp_path):
    with refused(r"which side its ids are of.*--unipartite"):
        load(tmp_path, VISITS, nodes="id,size\n" + as_text([(n, n * 7) for n in range(1, 9)], ""))


def test_each_side_may_have_its_table(tmp_path):
    patients = pd.DataFrame({"patient_id": [5, 4, 3, 2, 1], "size": [50, 40, 30, 20, 10], "label": list("ababa")})
    drugs = pd.DataFrame({"drug_id": [1, 2, 3], "size": [0.1, 0.2, 0.3]})
    data = load(tmp_path, VISITS, nodes=patients, features=drugs)
    assert values(data.columns["patient size"]) == [50, 40, 30, 20, 10, None, None, None]
    assert values(data.columns["drug size"])[5:] == [0.1, 0.2, 0.3]


@pytest.mark.parametrize(
    "nodes",
    ["id,kind,size\n1,user,5\n1,item,6\n2,user,7\n2,item,8\n", "id,size\nuser:1,5\nitem:1,6\nuser:2,7\nitem:2,8\n"],
)
def test_one_table_may_give_each_rows_side(tmp_path, nodes):
    data = load(tmp_path, "user,item\n1,1\n1,2\n2,1\n", nodes=nodes)
    assert (data.ids().tolist(), data.num_edges) == (["user:1", "item:1", "user:2", "item:2"], 3)
    assert values(data.columns["size"]) == [5, 6, 7, 8]


def test_a_matrix_is_of_the_side_that_has_as_many_nodes(tmp_path):
    data = load(tmp_path, VISITS, features=np.array([[10.0], [20], [30]]))
    found = dict(zip(data.ids(), values(data.columns["features"]), strict=True))
    assert (found["drug:2"], found["patient:2"], len(found)) == (20, None, 8)


def test_ids_that_differ_need_no_prefix_unless_a_table_has_more(tmp_path):
    edges = "user,item\n1,8\n2,8\n2,9\n"
    assert load(tmp_path, edges, nodes="id,age\n1,30\n2,40\n").ids().tolist() == ["1", "2", "8", "9"]
    assert load(tmp_path, edges, nodes="id,age\n1,3\n2,4\n8,5\n9,6\n").ids().tolist() == ["1", "2", "8", "9"]
    data = load(tmp_path, edges, nodes="user_id,age\n1,30\n2,40\n8,50\n")
    assert data.ids().tolist() == ["user:1", "user:2", "user:8", "item:8", "item:9"]


def test_columns_that_share_no_id_may_have_a_table_for_one_or_for_both(tmp_path):
    rows = "ann,p\nbob,p\nbob,q\n"
    assert load(tmp_path, f"source,target\n{rows}", nodes="id,label\nann,x\nbob,z\n").labels().tolist() == [
        "x",
        "z",
        "",
        "",
    ]
    assert load(tmp_path, f"clerk,auditor\n{rows}", nodes="clerk_id\nann\nbob\np\nq\n").num_nodes == 4


def test_node_tables_decide_where_names_do_not(tmp_path):
    edges = f"foo_id,bar_id\n{ROWS}"
    assert load(tmp_path, edges, nodes="bar_id,size\n1,10\n2,20\n3,30\n").num_nodes == 8
    assert load(tmp_path, f"{edges}1,5\n", nodes="id\n1\n2\n3\n4\n5\n").num_nodes == 5
    with refused(ASKS):  # The table may list only the five of the first column.
        load(tmp_path, edges, nodes="id\n1\n2\n3\n4\n5\n")


def test_the_decision_holds_for_new_rows_of_the_same_columns_only(tmp_path):
    earlier = PreviousRun(ReadOptions(**load(tmp_path, VISITS).reading))
    (path := tmp_path / "new.csv").write_text("patient_id,drug_id\n7,1\n8,2\n")
    assert read_data(path, ReadOptions(), earlier).ids().tolist() == ["patient:7", "drug:1", "patient:8", "drug:2"]
    path.write_text("source,target\n1,2\n2,3\n")
    assert read_data(path, ReadOptions(), earlier).ids().tolist() == list("123")
    path.write_text(f"foo,bar\n{ROWS}")
    assert read_data(path, ReadOptions(), PreviousRun(ReadOptions(unipartite_ends=("foo", "bar")))).num_nodes == 5


@pytest.mark.parametrize(
    "text", ["patient_id,drug_id\n5,1", "drug_id,patient_id\n1,5", "from,to\n5.0,1", "5,1", "a,b\npatient:5,drug:1"]
)
def test_pairs_are_read_as_the_edges_were(tmp_path, text):
    data = load(tmp_path, VISITS)
    (path := tmp_path / "pairs.csv").write_text(text)
    for pairs in (path, [(5, 1)]):
        assert data.ids()[read_pairs(pairs, data, data.reading)].tolist() == [["patient:5", "drug:1"]]
    assert data.ids()[node_numbers(["2", "drug:2", "patient:2"], data)].tolist() == ["patient:2", "drug:2"]


def test_a_run_of_format_1_gets_the_nodes_that_it_had(tmp_path):
    (path := tmp_path / "edges.csv").write_text(VISITS)
    assert read_data(path, ReadOptions(), PreviousRun(format_1=True)).ids().tolist() == list("12345")


@pytest.mark.parametrize("nodes", [None, "drivers.csv"])
def test_drivers_are_no_races(shared, nodes):
    folder = shared("relational/Formula1")
    given = {"nodes": folder / nodes, "label": "nationality"} if nodes else {}
    data = load_data(folder / "results.csv", source_column="driverId", destination_column="raceId", **given)
    results = pd.read_csv(folder / "results.csv")
    drivers = pd.read_csv(folder / (nodes or "results.csv"))
    assert data.num_nodes == drivers.driverId.nunique() + results.raceId.nunique()
    assert set(weighted(data)) == {(f"driver:{row.driverId}", f"race:{row.raceId}") for row in results.itertuples()}
