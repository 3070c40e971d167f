"""Which rows to label next."""

import numpy as np
import pytest

from autoseq._library.suggestion import spread_over
from tiny import LABELS, TEXTS, records


def test_picks_go_to_different_clusters():
    points = np.eye(3)[[0, 0, 0, 0, 1, 1, 2]]
    assert spread_over(points, np.ones(7), 3) == [0, 4, 6]
    assert sorted(spread_over(points, np.ones(7), 9)) == list(range(7))


@pytest.mark.parametrize("method", ["auto", "finetune"])
def test_suggestions_are_new_distinct_readable_and_uncertain(tiny, method):
    model = tiny(method=method).fit(TEXTS, LABELS)
    new = [f"{'good ' * (n % 6)}{'bad ' * (n // 6)}film" for n in range(36)]
    pool = [*TEXTS, "", "好好好", *new, *map(str.upper, new)]
    picks = [pool[place] for place in model.suggest(pool, 3)]
    assert len(set(picks) & set(new)) == 3
    assert model.predict_proba(picks).max() <= np.sort(model.predict_proba(new).max(1))[14] + 1e-6


def test_suggest_writes_a_table_that_fits_once_filled_in(cli, saved, fit, table, tmp_path):
    pool = table("pool.csv", id=range(3), Label=["x"] * 3, text=["good bad", "cat dog", "red film"])
    code, out, err = cli("suggest", saved, pool, "-n", 5)
    rows = records(out)
    assert (code, "only 3 rows" in err, list(rows[0])) == (0, True, ["id", "text", "label"])
    assert {row["label"] for row in rows} == {""}
    assert fit(table("more.csv", text=[row["text"] for row in rows], label="aba"))[0] == 0
    assert cli("suggest", saved, pool, "-o", pool)[0] == 2
