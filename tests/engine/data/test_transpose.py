import numpy as np
import pytest

from engine.core.errors import InputError
from engine.data.dataset import Role
from engine.data.transpose import transpose
from engine.readers import read, read_pasted


def turned(text):
    dataset = read_pasted(text)
    return transpose(dataset, dataset.roles)


def rows(dataset):
    return [[dataset.cell(row, c) for c in dataset.columns] for row in range(dataset.n_rows)]


def test_columns_become_rows_and_labels_describe_them():
    dataset = turned("kind,gene,s1,s2\nk,A,1,2\nk,B,3,\nk,C,5,9\n")
    assert [column.name for column in dataset.columns] == ["Sample", "A", "B", "C"]
    assert rows(dataset) == [["s1", "1", "3", "5"], ["s2", "2", "", "9"]]
    assert dataset.roles == (Role.LABEL, *[Role.MEASUREMENT] * 3)
    assert dataset.notes[-1] == "Kept to describe the new columns: kind."
    assert dataset.about("B") == ["kind: k"]


@pytest.mark.parametrize(
    ("header", "groups"),
    [
        ("gene,s1,s2,s3,s4\ngroup,ill,ill,well,well", ["ill", "ill", "well", "well"]),
        (",ill,,well,\ngene,s1,s2,s3,s4", ["ill", "ill", "well", "well"]),
        ("gene,s1,s2,s3,s4\nclass,0,0,1,1", ["0", "0", "1", "1"]),
    ],
)
def test_groups_in_a_second_header_row(header, groups):
    dataset = turned(f"{header}\nA,1,7,3,4\nB,5,2,6,8\n")
    assert [column.name for column in dataset.columns] == ["Sample", "Group", "A", "B"]
    assert [row[1] for row in rows(dataset)] == groups
    assert rows(dataset)[1] == ["s2", groups[1], "7", "2"]


def test_roles_choose_the_rows():
    dataset = read_pasted("a,b,c\n1,5,3\n4,2,6\n")
    result = transpose(dataset, (Role.MEASUREMENT, Role.IGNORED, Role.MEASUREMENT))
    assert rows(result) == [["a", "1", "4"], ["c", "3", "6"]]
    with pytest.raises(InputError, match="no measurement"):
        transpose(dataset, (Role.LABEL,) * 3)


def test_genes_by_samples(tmp_path):
    values = np.random.default_rng(0).normal(size=(3051, 38)).round(5)
    lines = [["gene", *(f"sample {order}" for order in range(38))]]
    lines += [[f"M{order}_f_at", *map(str, row)] for order, row in enumerate(values, 68193)]
    (tmp_path / "genes.tsv").write_text("".join("\t".join(line) + "\n" for line in lines))
    genes = read(tmp_path / "genes.tsv")
    samples = transpose(genes, genes.roles)
    assert samples.values.shape == (38, 3051)
    assert (samples.values == genes.values.T).all()
    assert samples.columns[-1].name == "M71243_f_at"
