"""A made-up stream of support tickets, with the team that each one belongs to."""

import random
from collections.abc import Iterator
from typing import Any

TEAMS = ["billing", "bugs", "sales", "accounts", "key accounts"]

_SUBJECTS = {
    "billing": "invoice, refund, card, last payment, receipt, tax number, renewal, double charge, plan price",
    "bugs": "export, dashboard, mobile app, sync, search, upload, error:500 page, calendar view, login page",
    "sales": "quote, demo, discount, upgrade, bigger plan, trial, contract, volume licence, plan price",
    "accounts": "password, login page, email address, user invite, profile, admin role, renewal, old account",
    "security": "leaked token, phishing email, audit log, unknown device, password breach, access key",
}
_SENTENCES = [
    "Can you help with the {}?",
    "We have a problem with the {} since Monday.",
    "I have a question about our {}.",
    "Something is wrong with the {}, please check.",
    "Who do I talk to about a {}?",
]
_ASIDES = [
    "Hello!",
    "Thanks in advance.",
    "This is urgent.",
    "Sent from my phone.",
    "Second time I write.",
    "",
]


def tickets(count: int, *, security_from: int, seed: int = 0) -> Iterator[tuple[dict[str, Any], str]]:
    """Security tickets belong to "bugs" until that team exists. One ticket in 30 is filed at random."""
    draw = random.Random(seed)
    for number in range(count):
        [topic] = draw.choices(list(_SUBJECTS), [5, 6, 3, 4, 2])
        [plan] = draw.choices(["free", "pro", "enterprise"], [4, 4, 2])
        seats = 1 + int(draw.lognormvariate({"free": 0.5, "pro": 2.5, "enterprise": 4.5}[plan], 1))
        subject = draw.choice(_SUBJECTS[topic].split(", "))
        ticket = {
            "text": " ".join(draw.choice(part) for part in (_ASIDES, _SENTENCES, _ASIDES)).format(subject),
            "plan": plan,
            "seats": seats,
            "channel": "in-app"
            if topic == "bugs" and draw.random() < 0.5
            else draw.choice(["email", "chat"]),
            "days_since_signup": None
            if draw.random() < 0.1
            else draw.expovariate(0.05 if topic == "sales" else 0.003),
        }
        team = "bugs" if topic == "security" and number < security_from else topic
        if topic in ("billing", "sales") and plan != "free" and seats >= 80:
            team = "key accounts"
        yield ticket, draw.choice(TEAMS[:4]) if draw.random() < 1 / 30 else team


def teams_for(ticket: dict[str, Any], teams: tuple[str, ...]) -> list[str]:
    """Free plans never go to key accounts."""
    return [team for team in teams if team != "key accounts" or ticket["plan"] != "free"]
