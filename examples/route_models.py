"""Route prompts among language models within a budget, and plot quality against cost.

    python examples/route_models.py [answers.csv small=0.03 large=1.0]

The file has a row for each prompt and, for each model named with its cost, a column that is 1 where it
answered right. Its other columns are the context. With no file, prompts are made up.
"""

import random
import sys

import polars as pl
from matplotlib.figure import Figure

import onebit

MADE_UP_COSTS = {"small": 0.03, "medium": 0.2, "large": 1.0}
TASKS = {  # The chance that each model gets it right.
    "Translate this note about {} into French": (0.90, 0.92, 0.93),
    "Summarise the following report on {}": (0.80, 0.88, 0.90),
    "Write a SQL query that counts the {}": (0.45, 0.85, 0.88),
    "Find the bug in this function that sorts {}": (0.30, 0.60, 0.85),
    "Prove that the number of {} is even": (0.10, 0.30, 0.80),
}
THINGS = "orders", "invoices", "trains", "users", "parcels", "recipes"


def made_up(count: int) -> list[dict]:
    draw, rows = random.Random(0), []
    for task in draw.choices(list(TASKS), k=count):
        right = {
            model: draw.random() < chance for model, chance in zip(MADE_UP_COSTS, TASKS[task], strict=True)
        }
        rows.append({"prompt": task.format(draw.choice(THINGS)), **right})
    return rows


def route(rows: list[dict], costs: dict[str, float], budget: float) -> tuple[float, float]:
    """The mean cost and the share answered right, hearing only of the model that was asked."""
    router = onebit.Recommender(list(costs), costs=costs, max_mean_cost=budget, seed=0)
    spent = right = 0.0
    for row in rows:
        decision = router.choose({field: value for field, value in row.items() if field not in costs})
        router.learn(decision, row[decision.action])
        spent, right = spent + costs[decision.action], right + row[decision.action]
    return spent / len(rows), right / len(rows)


def plot(rows: list[dict], costs: dict[str, float], routed: list[tuple[float, float]], path: str) -> None:
    alone = sorted(
        (cost, sum(row[model] for row in rows) / len(rows), model) for model, cost in costs.items()
    )
    axes = (figure := Figure(figsize=(6.5, 4), layout="constrained")).subplots()
    axes.plot(*zip(*routed, strict=True), "o-", label="Routed by onebit, from no knowledge")
    axes.plot(*list(zip(*alone, strict=True))[:2], "s--", color="grey", label="One model, or a random mix")
    for cost, quality, model in alone:
        axes.annotate(model, (cost, quality), (5, -12), textcoords="offset points", parse_math=False)
    axes.set(xlabel="Mean cost of a prompt", ylabel="Share answered right")
    axes.margins(0.12)
    axes.legend(loc="lower right")
    figure.savefig(path)


def main(arguments: list[str]) -> list[tuple[float, float]]:
    rows, costs = made_up(3000), MADE_UP_COSTS
    if arguments:
        rows = pl.read_csv(arguments[0]).sample(fraction=1, shuffle=True, seed=0).to_dicts()
        costs = {model: float(cost) for model, _, cost in (each.rpartition("=") for each in arguments[1:])}
    low, high, routed = min(costs.values()), max(costs.values()), []
    for budget in (low + share * (high - low) for share in (0.05, 0.15, 0.3, 0.5, 0.75)):
        routed.append(route(rows, costs, budget))
        print(f"budget {budget:.3f}: spent {routed[-1][0]:.3f}, {routed[-1][1]:.1%} right")
    plot(rows, costs, routed, "route_models.png")
    print("Wrote route_models.png")
    return routed


if __name__ == "__main__":
    main(sys.argv[1:])
