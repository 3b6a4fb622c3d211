"""Route support tickets to teams, hearing only whether each team kept its ticket."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

from tickets import TEAMS, teams_for, tickets

import onebit

router = onebit.Classifier(TEAMS, seed=0)
waiting: list[tuple[str, bool]] = []
delays = random.Random(0)
mistakes = 0

for number, (ticket, right_team) in enumerate(tickets(6000, security_from=2000)):
    if number == 2000:
        router.add_action("security")
    if number == 4000:  # A restart, with decisions still waiting for feedback.
        with TemporaryDirectory() as folder:
            router.save(Path(folder, "router.onebit"))
            router = onebit.load(Path(folder, "router.onebit"))

    decision = router.choose(ticket, allowed=teams_for(ticket, router.actions))
    waiting.append((decision.id, decision.action == right_team))
    mistakes += decision.action != right_team

    if len(waiting) > 50:  # Teams answer late, and in any order.
        router.learn(*waiting.pop(delays.randrange(len(waiting))))
    if (number + 1) % 1000 == 0:
        print(f"tickets {number - 998:4} to {number + 1}: {mistakes / 1000:.1%} misrouted")
        mistakes = 0

print(router.explain({"text": "We found a leaked token", "plan": "pro", "seats": 12}, top=3))
