"""The default policy: its parts against brute force, and what it promises over a long run."""

import numpy as np
import pytest
from inspection import assess, model_of, row_seen, saved_bytes
from scipy import sparse
from scipy.special import softmax

import onebit
from onebit.classifier.auto import centroids, discriminant, exploration, neighbours, projection
from onebit.classifier.auto import model as fields


def checkerboard(rows, noise_columns=0, seed=0):
    """Four classes that no linear rule separates."""
    contexts = np.random.default_rng(seed).uniform(1, 5, size=(rows, 2 + noise_columns))
    return contexts, (contexts[:, 0].astype(int) + 2 * contexts[:, 1].astype(int)) % 4


def play(agent, contexts, labels):
    for context, label in zip(contexts, labels, strict=True):
        decision = agent.choose(context)
        agent.learn(decision, decision.action == label)


@pytest.fixture
def scored():
    """A model that has just scored one more row, and that row."""
    agent = onebit.Classifier(range(4), seed=0)
    contexts, labels = checkerboard(701, noise_columns=3)
    play(agent, contexts[:-1], labels[:-1])
    assessment = assess(agent, contexts[-1])
    row = np.zeros(6)
    for index, value in row_seen(agent, agent.choose(contexts[-1])).items():
        row[index] = value
    return model_of(agent), row, assessment


def test_its_signals_equal_a_brute_force_computation(scored):
    model, row, _ = scored
    stored = model.counts[fields.STORED]
    points = np.zeros((stored, len(row)))
    for point, (start, length, _, _) in zip(points, model.points[:stored], strict=True):
        point[model.pool_indices[start : start + length]] = model.pool_values[start : start + length]
    distances = (((points - row) * model.features[:, fields.STRETCH]) ** 2).sum(axis=1)
    radius = distances[: stored // 32 * 32].reshape(-1, 32).min(axis=0).mean()
    typical = model.typical_distance[0]
    sharpness = neighbours.GLOBAL_SHARPNESS / typical + neighbours.LOCAL_SHARPNESS / (radius + typical / 100)
    closeness = np.exp(-sharpness * distances) * (distances <= radius)
    played = np.eye(4)[model.points[:stored, fields.ACTION]]
    right = model.points[:stored, fields.RIGHT]
    nearest = [min([typical, *distances[(closeness * right * own) > 0]]) for own in played.T]
    unit = row / np.linalg.norm(row)
    likeness = np.maximum(points @ unit / np.linalg.norm(points, axis=1), 0) ** 4 * (distances <= radius)
    mass = model.tallies[fields.MASS]
    smoothing = centroids.SMOOTHING * (mass.mean() + 1) ** centroids.SMOOTHING_POWER
    assert model.evidence[fields.BASE_RATE] == pytest.approx(np.log1p(mass / smoothing), abs=0.01)
    expected = {
        fields.LIKEST_YES: ((likeness * right)[:, None] * played).max(axis=0),
        fields.LIKEST_NO: -((likeness * (1 - right))[:, None] * played).max(axis=0),
        fields.SOFTMAX: unit @ model.weights[fields.SOFTMAX],
        fields.HINGE: unit @ model.weights[fields.HINGE],
        fields.CENTROID: unit @ model.sums / np.linalg.norm(model.sums, axis=0),
        fields.KERNEL: closeness @ model.coefficients[:stored],
        fields.CONFIRMED: np.log1p((closeness * right) @ played / neighbours.UNCONFIRMED),
        fields.REFUSED: -np.log1p((closeness * (1 - right)) @ played),
        fields.NEAREST: -np.sqrt(np.array(nearest) / typical),
    }
    for signal, values in expected.items():
        assert model.evidence[signal] == pytest.approx(values, abs=2e-3), signal


def test_its_discriminant_is_the_cosine_under_the_covariance_within_actions():
    random, agent = np.random.default_rng(0), onebit.Classifier(range(3), seed=0, scale=False)
    labels = random.integers(3, size=2500)
    contexts = random.normal(size=(2500, 6)) @ random.normal(size=(6, 6)) + 2 * np.eye(6)[labels + 1]
    rows = 0
    while rows < 100 or model_of(agent).counts[fields.NEXT_REFIT] - rows != 1 + int(0.3 * rows):
        agent.learn(agent.choose(contexts[rows]), answer=labels[rows])  # Until just after a refit.
        rows += 1
    assess(agent, contexts[-1])
    x, y = contexts[:rows, 1:], labels[:rows]  # Unscaled, the first column stands where the constant would.
    means = np.array([x[y == k].mean(axis=0) for k in range(3)])
    ridge = (discriminant.RIDGE * 5**0.5 + discriminant.RIDGE_A_ROW * rows) * (x**2).mean()
    whiten = np.linalg.inv(np.linalg.cholesky((x - means[y]).T @ (x - means[y]) + ridge * np.eye(5))).T
    centre = x.sum(axis=0) / (rows + discriminant.CENTRE_PRIOR)
    row, means = (contexts[-1, 1:] - centre) @ whiten, (means - centre) @ whiten
    cosines = means @ row / np.linalg.norm(means, axis=1) / np.linalg.norm(row)
    assert model_of(agent).evidence[fields.DISCRIMINANT] == pytest.approx(cosines, abs=1e-3)


def test_its_probabilities_follow_the_documented_rule(scored):
    model, _, assessment = scored
    evidence, rule = model.evidence, exploration
    scores = (model.gains * model.mixture) @ evidence[: fields.SIGNALS]
    assert assessment.scores == pytest.approx(scores - scores.mean(), abs=1e-4)
    tries = model.tallies[fields.YESES] + rule.WEIGHT_OF_NO * model.tallies[fields.NOES]
    bonuses = [evidence[fields.LOCAL_UNCERTAINTY], (700 / 4 + 1) ** rule.AGE_POWER / np.sqrt(1 + tries)]
    hopes = [rule.LOCAL_BONUS, rule.COUNT_BONUS]
    trials = [rule.LOCAL_EXPLORATION, rule.COUNT_EXPLORATION]
    promising = softmax(scores + np.dot(hopes, bonuses))
    index = promising + (1 - promising.max()) * np.dot(trials, bonuses)
    expected = 0.9995 * softmax(index / rule.TEMPERATURE) + 0.0005 / 4
    assert assessment.probabilities == pytest.approx(expected, abs=1e-3)


def test_columns_that_tell_the_actions_apart_are_stretched():
    random = np.random.default_rng(0)
    contexts = random.normal(size=(600, 3 * projection.DIMENSIONS))
    agent = onebit.Classifier(range(2), seed=0)
    play(agent, contexts, (contexts[:, 150] > 0).astype(int))
    features = model_of(agent).features
    assert abs(features[:, fields.STRETCH]).argmax() == 151
    assert features[151, fields.PLACE] == 0


def test_it_learns_what_no_linear_policy_can():
    data = checkerboard(4000)
    assert onebit.simulate(data).error_rate < 0.25 < 0.55 < onebit.simulate(data, "bpa").error_rate


def test_with_its_budget_full_it_recovers_from_permuted_labels():
    contexts, labels = checkerboard(40_000, noise_columns=1)
    flipped = np.random.default_rng(1).random(len(labels)) < 0.1
    labels = (labels + flipped + (np.arange(len(labels)) >= 30_000)) % 4
    wrong = np.array(onebit.simulate((contexts, labels), shuffle=False).actions) != labels
    assert wrong[:30_000].sum() > fields.BUDGET  # Every mistake is stored.
    assert wrong[30_000:30_100].mean() > 0.5
    assert wrong[38_000:].mean() < wrong[28_000:30_000].mean() + 0.04


def test_its_size_stops_growing_even_on_pure_noise():
    random, agent, sizes = np.random.default_rng(0), onebit.Classifier(range(3), seed=0), []
    for _ in range(2):
        play(agent, random.normal(size=(6000, 200)), random.integers(3, size=6000))
        sizes.append(len(saved_bytes(agent)))
    assert model_of(agent).counts[fields.WRITTEN] > 2 * fields.POOL
    assert sizes[1] - sizes[0] < 64


def test_it_goes_on_learning_when_long_rows_have_overwritten_stored_ones():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=4000)
    contexts = sparse.random_array((4000, 3000), density=0.3, rng=random).toarray()
    contexts[:, 0] = (labels + (random.random(4000) < 0.2)) % 3 + 1
    wrong = np.array(onebit.simulate((contexts, labels), shuffle=False).actions) != labels
    assert wrong[-1000:].mean() < 0.4


@pytest.mark.parametrize(
    ("name", "tuned_vw"), [("segment", 0.166), ("pendigits_train", 0.060), ("mixed/kr_vs_kp", 0.082)]
)
def test_it_beats_tuned_vowpal_wabbit_on_real_data(shared_data, name, tuned_vw):
    assert onebit.simulate(shared_data / f"{name}.csv.gz").error_rate < 0.75 * tuned_vw
