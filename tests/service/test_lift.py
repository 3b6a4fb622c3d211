"""The interval on the lift, against simulated requests whose true lift is known."""

import heapq
import json
import random

import numpy as np
import pytest

from onebit.service.lift import Arm, Comparison, Lift

RAMP = [0.01] * 10 + [0.1] * 20 + [0.5] * 10 + [0.9] * 10


def looks(generator, shares, lift, base=lambda _: 0.25, requests=200):
    """The report after each stretch of so many requests."""
    comparison = Comparison()
    for stretch, share in enumerate(shares):
        by_agent = generator.binomial(requests, share)
        counts, chances = (requests - by_agent, by_agent), (base(stretch), base(stretch) + lift)
        yeses = generator.binomial(counts, chances)
        comparison.add(share, [[count, yes, yes] for count, yes in zip(counts, yeses, strict=True)])
        if report := comparison.report(1.0, amounts=False, times_out=True):
            yield report


def test_a_lift_of_a_tenth_shows_within_10_000_requests_at_a_share_of_a_tenth():
    generator = np.random.default_rng(0)
    assert sum(list(looks(generator, [0.1] * 50, 0.1))[-1]["low"] > 0 for _ in range(100)) >= 97


@pytest.mark.parametrize("lift", [0.0, 0.1])
def test_every_look_covers_the_truth_through_a_ramp_while_the_base_rate_climbs(lift):
    generator = np.random.default_rng(1)
    runs = (looks(generator, RAMP, lift, lambda stretch: 0.1 + stretch / 80) for _ in range(100))
    assert sum(all(each["low"] <= lift <= each["high"] for each in run) for run in runs) >= 95


def test_yeses_that_come_long_before_the_timeouts_do_not_mislead_it():
    generator, lift, due, reports = random.Random(0), Lift(), [], []
    for seq in range(12_000):
        lift.open(arm := Arm(seq, 1, 0.5, generator.random() < 0.5), times_out=True)
        yes = generator.random() < 0.25 + 0.2 * arm.by_agent
        heapq.heappush(due, (seq + (5 if yes else 4000), arm, float(yes)))
        while due and due[0][0] <= seq:
            lift.close(*heapq.heappop(due)[1:])
        if seq % 200 == 0:
            lift = Lift.from_json(json.loads(json.dumps(lift.to_json())))
            reports.append(lift.report(amounts=False))
    assert all(each["low"] <= 0.2 <= each["high"] for each in reports if each)
    assert reports[-1]["low"] > 0.15
    assert len(lift.blocks) < 50


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_amounts_of_any_size_give_the_same_interval(unit):
    generator, lift = random.Random(0), Lift()
    for seq in range(8000):
        lift.open(arm := Arm(seq, 1, 0.5, generator.random() < 0.5), times_out=False)
        lift.close(arm, unit * generator.expovariate(1 / (20 + 5 * arm.by_agent)))
    report = lift.report(amounts=True)
    assert 2 < report["low"] / unit < 5 < report["high"] / unit < 8


@pytest.mark.parametrize(("reported", "scale"), [(1, 1), (0, 1), (1, 30)])
def test_silence_counts_where_only_clicks_complaints_or_sales_are_reported(reported, scale):
    generator, missed = np.random.default_rng(0), 0
    for _ in range(20):
        lift, reports = Lift(), []
        for seq, by_agent in enumerate((generator.random(3000) < 0.3).tolist()):
            lift.open(arm := Arm(seq, 1, 0.3, by_agent), times_out=False)
            if (generator.random() < (0.5 if by_agent else 0.1)) == reported:
                lift.close(arm, float(reported * scale))
            if seq % 100 == 99:
                reports.append(lift.report(amounts=scale > 1))
        missed += any(not each["low"] <= 0.4 * scale <= each["high"] for each in reports)
        assert reports[-1] == lift.report(1, amounts=scale > 1)
        assert reports[-1]["low"] > 0.1 * scale
    assert missed <= 1
