"""MovieLens as a bandit: each round a user, and 20 of the films that the user rated."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from . import data

OFFERED, LIKED = 20, 4.0


@dataclass(frozen=True)
class Replay:
    """Users and films are numbered from 0."""

    genres: np.ndarray
    """Films x genres, 0 or 1."""
    user_count: int
    users: np.ndarray
    offers: np.ndarray
    """Rounds x OFFERED films."""
    liked: np.ndarray
    """For each offered film, whether the round's user would say yes."""

    def __iter__(self):
        return zip(self.users.tolist(), self.offers.tolist(), self.liked.tolist(), strict=True)


def replay(rounds: int, seed: int) -> Replay:
    ratings = pl.read_csv(data.locate("movielens_small/ratings.csv.gz"))
    movies = pl.read_csv(data.locate("movielens_small/movies.csv.gz")).sort("movieId")
    listed = movies["genres"].str.split("|").to_list()
    names = sorted({name for each in listed for name in each})
    genres = np.array([[name in each for name in names] for each in listed], np.float64)
    films = np.searchsorted(movies["movieId"].to_numpy(), ratings["movieId"].to_numpy())
    liked, raters = ratings["rating"].to_numpy() >= LIKED, ratings["userId"].to_numpy()
    by_user = [np.flatnonzero(raters == user) for user in np.unique(raters)]
    generator = np.random.default_rng(seed)
    users = generator.integers(len(by_user), size=rounds)
    shown = np.array([generator.choice(by_user[user], OFFERED, replace=False) for user in users])
    return Replay(genres, len(by_user), users, films[shown], liked[shown])
