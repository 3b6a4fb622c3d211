import json
import math

import numpy as np
import polars as pl
import pytest
from logged import logged

import onebit
from onebit.evaluation.drawing import page
from onebit.logs.reading import as_log


def sales(seed=0, rows=4000, refunds=0.0):
    """Action b earns 6 a decision and action a 2, before refunds."""
    random = np.random.default_rng(seed)
    actions = random.choice(["a", "b"], rows)
    paid = (random.random(rows) < 0.1) * np.where(actions == "b", 60, 20) * random.lognormal(-0.5, 1, rows)
    paid[random.random(rows) < refunds] *= -1
    return pl.DataFrame({"action": actions, "reward": paid, "probability": 0.5})


def test_the_estimates_are_those_of_the_formulas():
    log = sales(refunds=0.2)
    result, paid = onebit.evaluate(log, "b", rewards="amount"), log.filter(action="b")["reward"]
    assert result.value == pytest.approx(paid.mean())
    assert result.estimators["inverse propensity"] == pytest.approx(2 * paid.sum() / len(log))
    assert result.estimators["doubly robust"] == pytest.approx(paid.mean(), rel=0.05)
    assert result.logged.value == pytest.approx(log["reward"].mean())
    assert result.gain.value == pytest.approx(paid.mean() - log["reward"].mean())
    assumed = f"assume that every amount lies from {log['reward'].min():g} to {log['reward'].max():g}"
    assert assumed in result.notes[-1]


@pytest.mark.parametrize("refunds", [0.0, 0.2, 1.0])
def test_the_intervals_cover(refunds):
    results = [onebit.evaluate(sales(seed, refunds=refunds), "b", rewards="amount") for seed in range(30)]
    assert all(each.low < 6 * (1 - 2 * refunds) < each.high for each in results)
    assert all(each.gain.low < 2 * (1 - 2 * refunds) < each.gain.high for each in results)


@pytest.mark.parametrize("scale", [1e-200, 0.01, 1e6, 1e200, -50.0])
def test_any_scale_gives_the_result_of_chances_at_that_scale(scale):
    log = logged([0.5, 0.5], [0.2, 0.6])
    plain = onebit.evaluate(log, "b")
    scaled = onebit.evaluate(log.with_columns(pl.col("reward") * scale), "b", rewards="amount")
    assert scaled.value / scale == pytest.approx(plain.value)
    assert sorted([scaled.low / scale, scaled.high / scale]) == pytest.approx([plain.low, plain.high])
    assert scaled.verdict == ("better" if scale > 0 else "worse")
    shown = str(scaled).split("logging policy")[1].split()[0]
    assert float(shown) == pytest.approx(scaled.logged.value, rel=0.02)
    assert page(scaled.__rich__()).count('class="mark"') == 3
    json.dumps(scaled.__rich__().to_json(), allow_nan=False)


def test_a_missing_amount_may_be_any_that_was_seen():
    log = pl.DataFrame({"action": "a", "reward": [-5.0, 20.0, None] * 300, "probability": 1.0})
    result = onebit.evaluate(log, "a", rewards="amount")
    assert math.isnan(result.value)
    assert result.low < 10 / 3
    assert result.high > 35 / 3
    assert "worth -5 to 20" in result.warnings[0]
    assert onebit.evaluate(log, "a", rewards="amount", default_reward=-3).value == pytest.approx(4)


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        (",", ["1250.5", "0", "-3", "1200"]),
        (",", ['"$1,250.50"', "no", "($3.00)", '"$1,200"']),
        (";", ["1.250,50 €", "0", "-3 €", "1.200 €"]),
    ],
)
def test_amounts_are_read_as_people_write_them(write, separator, cells):
    path = write(f"action{separator}reward\n" + "".join(f"a{separator}{cell}\n" for cell in cells), "log.csv")
    assert as_log(path, rewards="amount").rewards.tolist() == [1250.5, 0, -3, 1200]


@pytest.mark.parametrize(
    ("cells", "rewards", "message"),
    [
        (["0", "12"], None, 'row 1.*rewards="amount"'),
        (["0", "inf"], "amount", "row 1.*finite"),
        (["0", "much"], "amount", "row 1.*finite"),
        (["$3", "4 €"], "amount", "is not in"),
        (["0", "1"], "revenue", "reward="),
    ],
)
def test_what_is_no_amount_is_refused(cells, rewards, message):
    with pytest.raises(onebit.InputError, match=message):
        as_log(pl.DataFrame({"action": "a", "reward": cells}), rewards=rewards)
