"""Tables as MovieLens, RecBole, KONECT, STRING, Neo4j and chemists write them."""

import pytest

from graphssl import load_data
from graphssl.data.columns import Categories
from tests.messages import refused
from tests.tables import load, values, weighted

MOLECULES = ["CCO", "c1ccccc1O", "CC(=O)O", "C", "CC#N"]


def written(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def test_movielens_separates_by_two_colons(tmp_path):
    data = load_data(written(tmp_path, "ratings.dat", "1::1::5::978300760\n1::2::3::978302109\n"), bipartite=True)
    assert (data.num_nodes, sorted(weighted(data).values())) == (3, [3, 5])
    assert set(data.edges.times) == {978300760, 978302109}


@pytest.mark.parametrize("ids", [("std::map", "std::set", "std::less"), ("2001::1", "2001::2", "2001::3")])
@pytest.mark.parametrize("separator", [",", " "])
def test_two_colons_inside_ids_separate_nothing(tmp_path, ids, separator):
    assert load(tmp_path, f"{separator.join(ids[:2])}\n{separator.join(ids[1:])}\n").ids().tolist() == list(ids)


def test_recboles_types_are_no_part_of_the_names(tmp_path):
    inter = written(
        tmp_path, "shop.inter", "user_id:token\titem_id:token\ttimestamp:float\n1\t1\t5\n1\t2\t6\n2\t1\t7\n"
    )
    data = load_data(inter)
    assert (data.num_nodes, set(data.edges.times)) == (4, {5, 6, 7})
    written(tmp_path, "shop.user", "user_id:token\tjob:token\n1\t4\n2\t17\n")
    written(tmp_path, "shop.item", "item_id:token\tprice:float\n1\t2.5\n2\t4\n")
    data = load_data(tmp_path)
    assert isinstance(data.columns["job"], Categories)
    assert dict(zip(data.ids(), values(data.columns["price"]), strict=True)) == {
        "user:1": None,
        "user:2": None,
        "item:1": 2.5,
        "item:2": 4,
    }


@pytest.mark.parametrize(("kind", "nodes"), [("bip", 6), ("sym", 3), ("asym", 3)])
def test_konect_says_whether_there_are_two_sides(tmp_path, kind, nodes):
    path = written(tmp_path, "out.clubs", f"% {kind} unweighted\n% 3 3 3\n1 2 \n2 3 \n3 1 \n")
    written(tmp_path, "README.clubs", "Clubs")
    assert load_data(path).num_nodes == load_data(tmp_path).num_nodes == nodes


def test_strings_header_is_a_comment(tmp_path):
    data = load(
        tmp_path, "#node1\tnode2\tfusion\ttextmining\tscore\nTP53\tMDM2\t0\t0.4\t0.9\nMDM2\tATM\t0\t0.2\t0.7\n"
    )
    assert data.num_nodes == 3 and "score" in data.edges.columns


def test_neo4js_export_holds_nodes_and_edges(tmp_path):
    rows = [
        '"_id","_labels","age","_start","_end","_type","weight"',
        '"0",":Person","30",,,,',
        '"1",":Person","40",,,,',
    ]
    data = load(tmp_path, "\n".join([*rows, '"2",":Dog","3",,,,', ',,,"1","0","KNOWS","2"']))
    assert weighted(data) == {("0", "1"): 2} and not data.targets
    columns = {name: values(column) for name, column in data.columns.items()}
    assert columns == {"age": [30, 40, 3], "node_type": ["Person", "Person", "Dog"]}


def test_neo4j_admins_types_are_no_part_of_the_names(tmp_path):
    edges = ":START_ID,weight:float,:END_ID,:TYPE\nann,2.5,bob,KNOWS\n"
    data = load(tmp_path, edges, nodes="personId:ID,age:int\nann,30\nbob,40\n")
    assert weighted(data) == {("ann", "bob"): 2.5} and values(data.columns["age"]) == [30, 40]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{0}"),
        ("", "{0} ZINC0{1}"),
        ("", "{0},{1}.5"),
        ("", "m{1}\t{0}"),
        ("mol,pIC50\n", "{0},{1}.5"),
        ("Assay export,\n,\n", "{0},{1}.5"),
    ],
    ids=["alone", "named", "with a value", "after an id", "unusual header", "title"],
)
def test_smiles_are_told_by_what_they_are(tmp_path, header, row):
    text = header + "\n".join(row.format(smiles, place) for place, smiles in enumerate(MOLECULES))
    data = load_data(written(tmp_path, "train.txt", text))
    assert data.smiles.tolist() == MOLECULES
    if ".5" in row:
        assert data.labels().ravel().tolist() == [0.5, 1.5, 2.5, 3.5, 4.5]


@pytest.mark.parametrize("text", ["C,N\nN,O\nO,C\n", "BOS,SFO\nSFO,CPS\nCPS,BOS\n", "CCO,CCN\nCCN,CCC\nCCC,CCO\n"])
def test_ids_that_are_also_smiles_stay_nodes(tmp_path, text):
    data = load(tmp_path, text)
    assert data.smiles is None and data.num_edges == 3


def test_molecules_with_their_targets_could_be_edges(tmp_path):
    text = "CCO,P1\nCCO,P2\nCCN,P1\nCCN,P3\n"
    with refused(r"--smiles-column column_1.*--layout edge-list"):
        load(tmp_path, text)
    assert load(tmp_path, text, layout="edge-list").num_nodes == 5


def test_many_rows_may_leave_off_their_blank_cells(tmp_path):
    edges = "from,to\n0,1\n"
    rows = [
        "id,age,height,city",
        *(f"{row},30,1.5,Bern" for row in range(7)),
        *(f"{row},40" for row in range(7, 12)),
    ]
    data = load(tmp_path, edges, nodes="\n".join(rows))
    assert values(data.columns["height"]) == [1.5] * 7 + [None] * 5
    assert "5 rows stop early" in "; ".join(data.notes)
    with refused("line 9 has 2 cells"):
        load(tmp_path, edges, nodes="\n".join(rows[:9]))


def test_molecules_with_flags_are_no_matrix(tmp_path):
    data = load(tmp_path, "mol,p,q,r\nCCO,1,0,0\nCCN,0,1,0\nc1ccccc1,1,0,0\nCCCl,0,0,1\n")
    assert data.labels().shape == (4, 3)
