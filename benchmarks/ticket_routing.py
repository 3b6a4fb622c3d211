"""`choose` plus `learn` with `auto` on the ticket example, against Vowpal Wabbit's SquareCB from Python."""

import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from support import vw
from support.measure import Timed, at_most, fastest, show_race, timed
from vowpalwabbit import Workspace

import onebit
from onebit.datasets.coerce import as_dataset

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
from tickets import TEAMS, teams_for, tickets

COUNT, SECURITY_FROM, WAITING = 6000, 2000, 50
STREAM = list(tickets(COUNT, security_from=SECURITY_FROM))
ALLOWED = [
    teams_for(ticket, (*TEAMS, "security") if number >= SECURITY_FROM else tuple(TEAMS))
    for number, (ticket, _) in enumerate(STREAM)
]


def route(choose: Callable[[int], tuple[str, object]], learn: Callable[[object, bool], None]) -> float:
    waiting, delays, wrong = [], random.Random(0), 0
    for number, (_, right_team) in enumerate(STREAM):
        team, memo = choose(number)
        waiting.append((memo, team == right_team))
        wrong += team != right_team
        if len(waiting) > WAITING:
            learn(*waiting.pop(delays.randrange(len(waiting))))
    return wrong / COUNT


def with_onebit() -> Timed:
    router = onebit.Classifier(TEAMS, seed=0)

    def choose(number: int) -> tuple[str, object]:
        if number == SECURITY_FROM:
            router.add_action("security")
        decision = router.choose(STREAM[number][0], allowed=ALLOWED[number])
        return decision.action, decision.id

    return timed(partial(route, choose, router.learn))


def with_vw(options: str, lines: list[str], *, parse_once: bool = True) -> Timed:
    """It gets the tickets already split into words, standardised and formatted.

    It is usually handed the text twice, to predict and to learn. Keeping the parsed example is faster.
    """
    draw = random.Random(0).choices
    offers = [[f"|a {team.replace(' ', '_')}" for team in allowed] for allowed in ALLOWED]

    def choose(number: int) -> tuple[str, object]:
        text = [lines[number], *offers[number]]
        example = workspace.parse(text) if parse_once else text
        probabilities = workspace.predict(example)
        [action] = draw(range(len(probabilities)), probabilities)
        return ALLOWED[number][action], (example, action, probabilities[action])

    def learn(memo: tuple, right: bool) -> None:
        example, action, probability = memo
        label = f"0:{int(not right)}:{probability}"
        if parse_once:
            example[action + 1].set_label_string(label)
            workspace.learn(example)
            workspace.finish_example(example)
        else:
            example[action + 1] = f"{label} {example[action + 1]}"
            workspace.learn(example)

    with Workspace(f"--cb_explore_adf -q sa --quiet --squarecb {options}") as workspace:
        return timed(partial(route, choose, learn))


if __name__ == "__main__":
    print(__doc__)
    dataset = as_dataset(([ticket for ticket, _ in STREAM], [team for _, team in STREAM]))
    lines = [f"shared |s {line}" for line in vw.prepared_lines(dataset)]
    settings = [f"--gamma_scale {scale} -l {rate}" for scale in (10, 100, 1000) for rate in (0.1, 0.5, 3)]
    best = min(settings, key=lambda options: with_vw(options, lines).error_rate)
    rivals = (partial(with_vw, best, lines, parse_once=once) for once in (True, False))
    ours, theirs, usual = fastest(with_onebit, *rivals, repeats=5)
    show_race("Speed, VW keeping its parsed examples", ours, theirs, rounds=COUNT, target=3)
    show_race("Speed, VW given text in both calls", ours, usual, rounds=COUNT, target=3)
    at_most(
        "Mistakes", ours.error_rate / theirs.error_rate, 1, "x", f"VW at the best of nine settings: {best}"
    )
