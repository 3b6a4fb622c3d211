"""The local agents' own tests, run through `connect`.

Left out are those on what a served agent lacks or does otherwise (a log file, a fake clock, dropping past
`max_pending`, refusing the same feedback twice), those that match an error's wording, and the slowest.
"""

from importlib import import_module

import pytest
from agents.test_interface import job  # noqa: F401
from agents.test_refusals import agent  # noqa: F401

import onebit
from onebit.agents.agent import KINDS, restore

CONTRACT = {
    "interface": [
        "ids_differ_across_loads_copies_and_restarts_while_the_actions_do_not",
        "recording_a_run_leaves_the_agent_that_played_it",
        "a_recorded_decision_teaches_about_its_own_action",
        "expire_needs_a_default_and_so_does_waiting",
        "a_cancelled_decision_teaches_nothing_and_counts_nowhere",
        "a_decision_is_not_taught_as_if_it_were_a_message",
    ],
    "decisions": [
        "a_decision_or_its_id_takes_any_spelling_of_right_and_wrong",
        "late_feedback_uses_the_row_probability_and_greedy_answer_of_its_own_choice",
        "feedback_is_credited_to_its_own_words_after_the_model_has_grown",
        "what_cannot_be_an_id_is_not_blamed_on_a_lost_decision",
        "feedback_from_before_a_restart_is_not_credited_to_another_decision",
    ],
    "actions": [
        "allowed_is_any_collection_and_repeats_count_once",
        "allowed_holds_for_one_call_only",
        "only_decisions_made_since_an_action_came_back_count_for_it",
        "a_saved_agent_remembers_removals_and_fills_the_gap_alike",
    ],
    "contexts": [
        "every_form_of_a_numeric_row_plays_alike",
        "with_no_context_it_learns_the_usual_answer",
        "a_missing_value_is_the_same_as_no_field",
        "the_order_of_a_dicts_keys_does_not_matter",
        "predict_does_not_remember_new_words_or_a_width",
        "a_buffer_may_be_reused_before_feedback_comes",
        "a_sparse_row_with_repeats_is_not_tidied_in_place",
    ],
    "refusals": [
        "a_bad_context",
        "a_context_unlike_the_earlier_ones",
        "bad_allowed_actions",
        "an_unknown_answer",
        "bad_changes_of_actions",
    ],
    "threads": ["a_lazy_allowed_may_consult_the_agent"],
}

for page, names in CONTRACT.items():
    module = import_module(f"agents.test_{page}")
    globals().update({f"test_{name}": getattr(module, f"test_{name}") for name in names})


class Inspectable:
    """A connection, which shows a copy of the served model to the tests that look inside an agent."""

    def __init__(self, remote, download):
        self.remote, self.download = remote, download
        self.kind, self.policy = remote.kind, remote.policy  # The tests ask at each turn.

    def __getattr__(self, name):
        return getattr(self.download() if name.startswith("_") else self.remote, name)

    def __deepcopy__(self, memo):
        return self.download()


@pytest.fixture(autouse=True)
def _serve_new_agents(monkeypatch, http, upload, connect):
    class Served(type):
        def __call__(cls, *arguments, **settings):
            name = upload(cls.local(*arguments, **settings))
            return Inspectable(
                connect(name), lambda: restore(http.get(f"/v1/agents/{name}/model").content, name)
            )

        def __instancecheck__(cls, given):
            return isinstance(given, cls.local | Inspectable) and given.kind == cls.local.kind

    for name in map(str.title, KINDS):
        monkeypatch.setattr(onebit, name, Served(name, (), {"local": getattr(onebit, name)}))
