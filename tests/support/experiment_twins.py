"""Slow, obvious versions of the published experiment policies, for immediate feedback.

A twin is a generator. It yields each arm's chance, is sent (arm, detail, values), and returns its answer.
"""

import math

import numpy as np


def dominates(u, v):
    return (u >= v).all() and (u > v).any()


def front(points, among=None):
    among = list(range(len(points)) if among is None else among)
    return [k for k in among if not any(dominates(points[r], points[k]) for r in among)]


def epsilon_front(points, among, epsilon):
    return [k for k in among if not any((points[r] > points[k] + epsilon).all() for r in among)]


def even(chosen, arms):
    return np.isin(np.arange(arms), chosen) / len(chosen)


def top(scores):
    return np.flatnonzero(np.array(scores) == max(scores))


def means(seen):
    return np.array([np.mean(each, axis=0) for each in seen])


def bring(seen, among, size):
    while (fewest := min(len(seen[k]) for k in among)) < size:
        arm, _, values = yield even([k for k in among if len(seen[k]) == fewest], len(seen))
        seen[arm].append(values)


def unseen(arms):
    return [[] for _ in range(arms)]


def uniform(arms, budget):
    yield from bring(seen := unseen(arms), range(arms), budget // arms)
    return front(means(seen))


def ucb_e(arms, budget, a):
    yield from bring(seen := unseen(arms), range(arms), 1)
    for _ in range(budget - arms):
        arm, _, values = yield even(top([np.mean(each) + math.sqrt(a / len(each)) for each in seen]), arms)
        seen[arm].append(values)
    return front(means(seen))


def phase_sizes(arms, budget):
    harmonic = 0.5 + sum(1 / i for i in range(2, arms + 1))
    return [math.ceil((budget - arms) / (harmonic * (arms + 1 - j))) for j in range(1, arms)]


def successive_rejects(arms, budget):
    seen, active = unseen(arms), list(range(arms))
    for size in phase_sizes(arms, budget):
        yield from bring(seen, active, size)
        active.remove(min(active, key=lambda k: np.mean(seen[k])))
    return active


def gap_elimination(arms, budget):
    seen, active, accepted = unseen(arms), list(range(arms)), []
    for size in phase_sizes(arms, budget):
        yield from bring(seen, active, size)
        m = means(seen)
        optimal = front(m, active)
        behind = {k: max((m[r] - m[k]).min() for r in active) for k in active}
        gaps = behind | {
            k: min(
                min((m[k] - m[r]).max(), max((m[r] - m[k]).max(), 0) + behind[r]) for r in active if r != k
            )
            for k in optimal
        }
        clearest = [k for k in active if gaps[k] == max(gaps.values())]
        retired = min(clearest, key=lambda k: k in optimal)
        active.remove(retired)
        accepted += [retired] * (retired in optimal)
    return sorted(accepted + active)


def epsilon_pareto(arms, objectives, epsilon, delta, thesis=False):
    first = math.log(2 * arms * (arms - 1) / delta) / epsilon**2
    if thesis:
        first = 2 / epsilon**2 * (math.log(2) + math.log(arms / delta) / objectives)
    yield from bring(seen := unseen(arms), range(arms), first)
    kept = epsilon_front(means(seen), range(arms), epsilon)
    yield from bring(seen, kept, 2 / epsilon**2 * math.log(2 * arms * objectives / delta))
    return epsilon_front(means(seen), kept, epsilon)


def spac(arms, weights, epsilon, delta):
    size = 4 / epsilon**2 * math.log(2 * len(weights) * arms / delta)
    yield from bring(seen := unseen(arms), range(arms), size)
    return front(means(seen), sorted({int((means(seen) @ w).argmax()) for w in weights}))


def pareto_ucb1(arms, budget, objectives, front_size):
    yield from bring(seen := unseen(arms), range(arms), 1)
    for t in range(arms, budget):
        width = 2 * math.log(t * (objectives * front_size) ** 0.25)
        bounds = means(seen) + np.sqrt([[width / len(each)] for each in seen])
        arm, _, values = yield even(front(bounds), arms)
        seen[arm].append(values)
    return front(means(seen))


def first_pulls(seen, pulls):
    while (counts := np.array([list(map(len, own)) for own in seen])).min() < pulls:
        behind = counts == counts.min()
        arm, w, values = yield behind.sum(axis=0) / behind.sum()
        assert behind[w, arm]
        seen[w][arm].append(values)


def scalarize(form, w, points):
    if form == "chebyshev":
        return (w * (points - (points.max(axis=0) + 0.01)))[:, w > 0].min(axis=1)
    return (np.sort(points)[:, ::-1] if form == "owa" else points) @ w


def scalarized_ucb1(arms, budget, weights, form):
    yield from first_pulls(seen := [unseen(arms) for _ in weights], 1)
    for _ in range(budget - arms * len(weights)):
        plays = []
        for w, own in zip(weights, seen, strict=True):
            pulls = np.array(list(map(len, own)))
            plays.append(top(scalarize(form, w, means(own)) + np.sqrt(2 * np.log(pulls.sum()) / pulls)))
        arm, w, values = yield np.mean([even(each, arms) for each in plays], axis=0)
        assert arm in plays[w]
        seen[w][arm].append(values)
    return front(means([[each for own in seen for each in own[k]] for k in range(arms)]))


def annealing(arms, budget, weights, decay, pulls):
    yield from first_pulls(seen := [unseen(arms) for _ in weights], pulls)
    active = [set(range(arms)) for _ in weights]
    for t in range(1, budget - arms * len(weights) * pulls + 1):
        sets = []
        for w, own, old in zip(weights, seen, active, strict=True):
            sums = means(own) @ w
            near = np.flatnonzero(sums >= sums.max() - decay**t / (arms * len(w)))
            sets.append(set(near) | (old & set(front(means(own)))))
        arm, w, values = yield np.mean([even(list(each), arms) for each in sets], axis=0)
        assert arm in sets[w]
        active[w] = sets[w]
        seen[w][arm].append(values)
    return sorted(set().union(*active))
