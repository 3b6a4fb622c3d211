"""Routing real messages with `auto`, beside Vowpal Wabbit and beside logistic regression told every label.

With --tune it searches for Vowpal Wabbit's settings again, in place of using those found before.
"""

import random
import sys
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from support import data
from support.measure import at_least, at_most
from vowpalwabbit import Workspace

import onebit
from onebit.encoding.contexts import Embedded
from onebit.encoding.embedder import open_embedder
from onebit.encoding.names import gram_names, spaced

MINILM, SEEDS, FIRST, TUNING_ROUNDS = "Xenova/all-MiniLM-L6-v2", 3, 1000, 2500
TARGETS = {"banking77": (0.27, 0.14, 0.30), "clinc150": (0.18, 0.075, 0.22)}
"""With words, with embeddings, and with embeddings in the first rounds."""
CHOICES = {
    "explorer": ["--squarecb --gamma_scale 1000", "--squarecb --gamma_scale 30000", "--epsilon 0"],
    "rate": ["-l 0.1", "-l 0.02", "-l 0.5", "-l 2"],
    "rule": ["", "--adaptive --invariant", "--sgd --power_t 0"],
    "cost_of_right": [-1, 0],
    "match_weight": [3, 1, 10],
    "name_passes": [3, 0, 10],
}
TUNED: dict[bool, dict[str, Any]] = {
    embedded: dict(zip(CHOICES, values, strict=True))
    for embedded, values in {
        False: ("--squarecb --gamma_scale 30000", "-l 0.5", "--adaptive --invariant", 0, 3, 3),
        True: ("--squarecb --gamma_scale 1000", "-l 0.1", "--adaptive --invariant", -1, 3, 10),
    }.items()
}
"""Without and with embeddings."""


@dataclass
class Messages:
    """The texts are followed by the actions' names."""

    names: list[str]
    texts: list[str]
    labels: np.ndarray
    vectors: np.ndarray

    @classmethod
    def read(cls, name: str) -> "Messages":
        table = pl.read_csv(data.locate(f"text/{name}_train.csv.gz"))
        names, labels = np.unique(table["label"].to_list(), return_inverse=True)
        texts = [*table["text"].str.strip_chars(), *map(spaced, names.tolist())]
        return cls(names.tolist(), texts, labels, open_embedder(MINILM).embed(texts))

    def order(self, seed: int) -> list[int]:
        return np.random.default_rng(seed).permutation(len(self.labels)).tolist()

    def stream(self, seed: int, embedded: bool) -> list[tuple[Any, str]]:
        """The vectors are made once, and given to all alike."""
        contexts = map(Embedded, self.texts, self.vectors) if embedded else self.texts
        pairs = list(zip(contexts, (self.names[label] for label in self.labels), strict=False))
        return [pairs[row] for row in self.order(seed)]


def new_router(names: list[str], seed: int, embedded: bool, **settings: Any) -> onebit.Classifier:
    return onebit.Classifier(names, seed=seed, embedder=MINILM if embedded else None, **settings)


def with_onebit(messages: Messages, seed: int, embedded: bool) -> tuple[float, float, float]:
    """The error, that of the first rounds, and the later estimates' mean gap from their rates."""
    router, seen = new_router(messages.names, seed, embedded), []
    for context, label in messages.stream(seed, embedded):
        decision = router.choose(context)
        seen.append((decision.estimate, decision.action == label))
        router.learn(decision, seen[-1][1])
    wrong, tenths = 1 - np.array(seen)[:, 1], np.array_split(np.array(sorted(seen[FIRST:])), 10)
    return wrong.mean(), wrong[:FIRST].mean(), np.mean([abs(np.subtract(*each.mean(0))) for each in tenths])


def handing_over(messages: Messages, seed: int, embedded: bool) -> tuple[float, float]:
    router, wrong = new_router(messages.names, seed, embedded, max_error=0.05), []
    for context, label in messages.stream(seed, embedded):
        decision = router.choose(context)
        if decision.action is None:
            router.learn(decision, answer=label)
        else:
            wrong.append(decision.action != label)
            router.learn(decision, not wrong[-1])
    return len(wrong) / len(messages.labels), np.mean(wrong)


def one_sided(messages: Messages, seed: int, embedded: bool, kind: bool, rate: float, expire: bool) -> float:
    """Only that kind of feedback comes, at that rate. The rest time out, or else just go on waiting."""
    router = new_router(messages.names, seed, embedded, default_reward=not kind if expire else None)
    luck, wrong = random.Random(seed), []
    for context, label in messages.stream(seed, embedded):
        decision = router.choose(context)
        wrong.append(decision.action != label)
        if wrong[-1] != kind and luck.random() < rate:
            router.learn(decision, kind)
        elif expire:
            router.expire(decision)
    return np.mean(wrong)


def with_new_intents(messages: Messages, seed: int, embedded: bool) -> float:
    """Every eleventh action is added halfway. The error on the first 20 messages of each."""
    late, stream = {name: [] for name in messages.names[::11]}, messages.stream(seed, embedded)
    router = new_router([name for name in messages.names if name not in late], seed, embedded)
    for t, (context, label) in enumerate(stream):
        for name in late if t == len(stream) // 2 else ():
            router.add_action(name)
        if label in router.actions:
            decision = router.choose(context)
            router.learn(decision, decision.action == label)
            late.get(label, []).append(decision.action != label)
    return np.mean([errors[:20] for errors in late.values()])


class VwRouter:
    """It gets the words, onebit's n-grams and the embedding, weighted by TF-IDF with hindsight, each crossed
    with the action. Each action also gets its name's cosines with the message, and is first taught its name.
    """

    def __init__(self, messages: Messages, embedded: bool) -> None:
        self.messages, count = messages, len(messages.labels)
        words = TfidfVectorizer(token_pattern=r"\w+").fit_transform(messages.texts)
        grams = TfidfVectorizer(analyzer=lambda text: list(gram_names(text))).fit_transform(messages.texts)
        self.lines = [f"shared |w {_cells(a)} |g {_cells(b)}" for a, b in zip(words, grams, strict=True)]
        self.matches = [(grams @ grams[count:].T).toarray()]
        if embedded:
            self.matches.append(messages.vectors @ messages.vectors[count:].T)
            for row, vector in enumerate(2 * messages.vectors):
                self.lines[row] += " |e " + " ".join(f"e{j}:{value:.3f}" for j, value in enumerate(vector))

    def errors(self, seed: int, setting: dict[str, Any], rounds: int | None = None) -> np.ndarray:
        options = " ".join(setting[name] for name in ("explorer", "rate", "rule"))
        count, actions, luck = len(self.messages.labels), range(len(self.messages.names)), random.Random(seed)
        with Workspace(f"--cb_explore_adf -q wa -q ga -q ea -b 23 --quiet {options}") as vw:

            def play(row: int, label: int, action: int | None = None) -> bool:
                matches = (
                    setting["match_weight"] * np.array([each[row] for each in self.matches]).T
                ).tolist()
                offers = [
                    f"|a a{k} |m g:{each[0]:.3f} e:{sum(each[1:]):.3f}" for k, each in enumerate(matches)
                ]
                example, chance = vw.parse([self.lines[row], *offers]), 1.0
                if action is None:
                    chances = vw.predict(example)
                    [action] = luck.choices(actions, chances)
                    chance = chances[action]
                cost = setting["cost_of_right"] + (action != label)
                example[action + 1].set_label_string(f"0:{cost}:{chance}")
                vw.learn(example)
                vw.finish_example(example)
                return action != label

            for k in list(actions) * setting["name_passes"]:
                play(count + k, k, k)
                play(count + k, k, luck.choice(actions))
            rows = self.messages.order(seed)[:rounds]
            return np.array([play(row, self.messages.labels[row]) for row in rows])

    def tuned(self) -> dict[str, Any]:
        """Each choice in turn, twice over."""
        best, tried = {name: values[0] for name, values in CHOICES.items()}, {}
        for name, values in 2 * list(CHOICES.items()):
            for setting in (candidates := [best | {name: value} for value in values]):
                if str(setting) not in tried:
                    tried[str(setting)] = self.errors(0, setting, TUNING_ROUNDS).mean()
            best = min(candidates, key=lambda setting: tried[str(setting)])
        print(f"  Best of {len(tried)} settings: {best}")
        return best


def _cells(row: Any) -> str:
    return " ".join(f"f{j}:{value:.3f}" for j, value in zip(row.indices, row.data, strict=True))


def told_every_label(messages: Messages, seed: int) -> np.ndarray:
    """It starts from the names, and is refitted whenever its rows have grown by a tenth."""
    names = len(messages.names)
    rows = np.r_[len(messages.labels) : len(messages.texts), messages.order(seed)]
    vectors, labels = messages.vectors[rows], np.r_[:names, messages.labels[rows[names:]]]
    model, seen, wrong = LogisticRegression(C=100, max_iter=500, warm_start=True), names, []
    while seen < len(rows):
        coming = slice(seen, seen + seen // 10)
        wrong += (
            model.fit(vectors[:seen], labels[:seen]).predict(vectors[coming]) != labels[coming]
        ).tolist()
        seen = coming.stop
    return np.array(wrong)


def mean(run: Any, messages: Messages, *arguments: Any) -> Any:
    return np.mean([run(messages, seed, *arguments) for seed in range(SEEDS)], axis=0)


def race(name: str, messages: Messages) -> None:
    for embedded in False, True:
        peer = VwRouter(messages, embedded)
        if "--tune" in sys.argv and name == "banking77":
            TUNED[embedded] = peer.tuned()
        (error, early, gap), theirs = mean(with_onebit, messages, embedded), peer.errors(0, TUNED[embedded])
        what = f"{name}, {'embedded' if embedded else 'words'}"
        detail = f"{early:.3f} in the first {FIRST:,}; VW {theirs.mean():.3f} and {theirs[:FIRST].mean():.3f}"
        at_most(what, error, TARGETS[name][embedded], "", detail)
        at_most(f"{what}, gap of the estimates", gap, 0.03, "")
    floor = told_every_label(messages, 0)
    detail = f"logistic regression told every label: {floor.mean():.3f}, and {floor[:FIRST].mean():.3f}"
    at_most(f"{what}, first {FIRST:,}", early, TARGETS[name][2], "", detail)


def conditions(messages: Messages) -> None:
    for embedded, decided, complaints, late in (False, 0.65, (0.5, 0.4), 1), (True, 0.8, (0.2, 0.3), 0.15):
        what = "Embedded" if embedded else "Words"
        share, error = mean(handing_over, messages, embedded)
        at_least(f"{what}, decided at max_error=0.05", share, decided, "", f"their error is {error:.3f}")
        for kind, rate, target in (False, *complaints), (True, 0.5, 1):
            timed_out, waiting = (
                mean(one_sided, messages, embedded, kind, rate, each) for each in (True, False)
            )
            heard = f"{rate:.0%} of the {'right' if kind else 'wrong'} ones reported"
            at_most(f"{what}, {heard}", timed_out, target, "", f"{waiting:.3f} with no default_reward")
        at_most(f"{what}, intents added halfway", mean(with_new_intents, messages, embedded), late, "")


if __name__ == "__main__":
    print(__doc__.partition("\n")[0])
    warnings.filterwarnings("ignore", "The number of unique classes")  # The first fits have a row for each.
    sets = {name: Messages.read(name) for name in TARGETS}
    for name, messages in sets.items():
        race(name, messages)
    conditions(sets["banking77"])
