"""The players of the MovieLens replay. Each knows the user, and each film's identity and genres."""

import random
from collections.abc import Callable

import numpy as np
from bayesianbandits import BayesianGLM, LaplaceApproximator
from mabwiser.mab import MAB, LearningPolicy
from vowpalwabbit import Workspace

import onebit

from .movielens import Replay

_TALLIES = 5
"""The columns that follow the genres, for the peers with dense models."""


def auto(replay: Replay) -> int:
    agent, yeses = onebit.Recommender(dict(enumerate(replay.genres)), seed=0), 0
    for user, films, liked in replay:
        decision = agent.choose({"user": f"u{user}"}, allowed=films)
        yes = liked[films.index(decision.action)]
        agent.learn(decision.id, yes)
        yeses += yes
    return yeses


def square_cb(replay: Replay, options: str) -> int:
    """With user x genre and user x film products, in a table large enough to keep them apart."""
    lines = [
        f"|f f{film} |g " + " ".join(f"g{genre}" for genre in np.flatnonzero(genres))
        for film, genres in enumerate(replay.genres)
    ]
    draw, yeses = random.Random(0).choices, 0
    with Workspace(f"--cb_explore_adf --squarecb -q ug -q uf -b 22 --quiet {options}") as workspace:
        for user, films, liked in replay:
            example = workspace.parse([f"shared |u u{user}", *(lines[film] for film in films)])
            probabilities = workspace.predict(example)
            [place] = draw(range(len(films)), probabilities)
            example[place + 1].set_label_string(f"0:{-int(liked[place])}:{probabilities[place]}")
            workspace.learn(example)
            workspace.finish_example(example)
            yeses += liked[place]
    return yeses


def lin_ucb(replay: Replay, alpha: float) -> int:
    """One model for all films, whose context describes the user and the film."""
    bandit = MAB([0], LearningPolicy.LinUCB(alpha=alpha), seed=0)
    bandit.fit([0], [0], np.zeros((1, replay.genres.shape[1] + _TALLIES)))
    return _play_on_tallies(
        replay,
        lambda rows: [each[0] for each in bandit.predict_expectations(rows)],
        lambda row, yes: bandit.partial_fit([0], [yes], row),
    )


def logistic_thompson(replay: Replay, alpha: float) -> int:
    model = BayesianGLM(alpha=alpha, approximator=LaplaceApproximator(n_iter=25), random_state=0)
    return _play_on_tallies(
        replay, lambda rows: model.sample(rows)[0], lambda row, yes: model.partial_fit(row, np.array([yes]))
    )


def _play_on_tallies(replay: Replay, rate: Callable, learn: Callable) -> int:
    """A covariance over 610 users x 9,742 films is out of reach, so identities come as smoothed means.

    They are of the player's own past feedback: by film, by user, by user and genre, and by user and film.
    """
    genres, users = replay.genres, replay.user_count
    by_film, by_user = np.zeros((2, len(genres))), np.zeros((2, users))
    by_genre, by_pair, yeses = np.zeros((2, users, genres.shape[1])), {}, 0
    for user, films, liked in replay:
        offered = genres[films]
        rows = np.column_stack(
            [
                offered,
                np.ones(len(films)),
                _smoothed(by_film[:, films]),
                np.full(len(films), _smoothed(by_user[:, user])),
                offered @ _smoothed(by_genre[:, user]) / offered.sum(axis=1),
                [by_pair.get((user, film), 0) for film in films],
            ]
        )
        place = int(np.argmax(rate(rows)))
        film, yes = films[place], int(liked[place])
        learn(rows[[place]], yes)
        by_pair[user, film] = sign = 2 * yes - 1
        by_film[:, film] += sign, 1
        by_user[:, user] += sign, 1
        by_genre[:, user] += np.outer([sign, 1], genres[film])
        yeses += yes
    return yeses


def _smoothed(tally: np.ndarray) -> np.ndarray:
    return tally[0] / (tally[1] + 2.0)
