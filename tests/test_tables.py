import csv

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from palmlib.tables import to_latex, unguard, write_csv


@given(st.lists(st.text("=+-@'1a, \"", min_size=1), min_size=1))
def test_text_never_starts_a_formula_and_comes_back_whole(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("tables") / "a.csv"
    write_csv(pd.DataFrame({"palm": texts, "value": -1.5}), path)
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert not any(row["palm"].startswith(tuple("=+-@")) for row in rows)
    assert [unguard(row["palm"]) for row in rows] == texts
    assert {row["value"] for row in rows} == {"-1.5"}


def test_latex_prints_text_rather_than_running_it():
    table = pd.DataFrame({"palm_id": [r"\input{x} & 5%"], "eer": [0.12345], "pairs": [7]})
    latex = to_latex(table, caption="50% of them", label="t", decimals=2)
    assert r"\textbackslash{}input\{x\} \& 5\% & 0.12 & 7 \\" in latex
    assert r"\caption{50\% of them}" in latex
    assert "{lrr}" in latex
