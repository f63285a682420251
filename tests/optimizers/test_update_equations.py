"""Each update rule against its published equations, on a small problem with recorded draws."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

from sklearn_metaheur._engine.random import BufferedGenerator
from sklearn_metaheur.optimizers import (
    ABC,
    BBO,
    GA,
    LSHADE,
    MBO,
    OPTIMIZERS,
    SGA,
    Jaya,
    STJaya,
    minimize,
)

N = 6
D = 4
LOW = -5.0
HIGH = 5.0


def compute_loss(x):
    return ((x - 1) ** 2 * np.arange(1, x.shape[-1] + 1)).sum(axis=-1)


class Step(NamedTuple):
    draws: list
    x: np.ndarray
    f: np.ndarray


@pytest.fixture
def trace_run(monkeypatch):
    """Run an optimizer; return each generation with the random numbers drawn before it."""

    def run(optimizer, generations, size=N, box=(LOW, HIGH), n=D, **settings):
        steps = []
        draws = []
        original_draw = BufferedGenerator.draw

        def draw(self, shape, kind):
            values = original_draw(self, shape, kind)
            draws.append(values.astype(float))
            return values

        def fun(x):
            steps.append(Step(draws.copy(), x, compute_loss(x)))
            draws.clear()
            return steps[-1].f

        with monkeypatch.context() as patch:
            patch.setattr(BufferedGenerator, "draw", draw)
            limits = {"population_size": size, "max_iter": generations, "random_state": 3}
            minimize(fun, [box] * n, optimizer=optimizer, **limits, **settings)
        return steps

    return run


def assert_candidates_match(step, expected, tolerance=2e-5):
    assert_allclose(step.x, np.clip(expected, LOW, HIGH), atol=tolerance)


def sort_by_loss(x):
    return x[compute_loss(x).argsort(kind="stable")]


def select_greedily(x, step):
    return np.where((step.f < compute_loss(x))[:, None], step.x, x)


def select_with_elites(x, children, count):
    survivors = np.sort(compute_loss(children).argsort(kind="stable")[: len(x) - count])
    return np.r_[x[:count], children[survivors]]


def sample_by_rank(u, count):
    """Return indices i with probability proportional to count - i; u = 0 gives the last."""
    cumulative_weights = np.arange(1, count + 1).cumsum()
    return count - 1 - cumulative_weights.searchsorted(u * cumulative_weights[-1], "right")


def sample_distinct_indices(excluded, u, *pools):
    used = [excluded]
    for draw, pool in zip(u, pools, strict=True):
        unused = [i for i in range(pool) if i not in used]
        used.append(unused[int(draw * len(unused))])
    return used[1:]


def test_printed_jaya_reproduces_raos_sphere_example(monkeypatch):
    x = np.array([[-5, 18], [14, 63], [70, -6], [-8, 7], [-12, -18]])
    draws = [(x + 100) / 200, 2**16 * np.array([[[0.58, 0.92]], [[0.81, 0.49]]])]
    batches = []

    def sphere(x):
        batches.append(x)
        return (x**2).sum(axis=1)

    monkeypatch.setattr(BufferedGenerator, "draw", lambda *_: np.array(draws.pop(0), np.float32))
    optimizer = Jaya(absolute=True, shared_draws=True)
    minimize(sphere, [(-100, 100)] * 2, optimizer=optimizer, population_size=5, max_iter=2)
    expected = [[-65.19, 19.64], [-44.12, 45.29], [24.76, 0.8], [-67.5, 13.37], [-70.58, -16.36]]
    assert_allclose(batches[1], expected, atol=1e-3)


def compute_jaya_children(x, draws):
    r = draws / 2**16
    return x + r[0] * (x[compute_loss(x).argmin()] - x) - r[1] * (x[compute_loss(x).argmax()] - x)


def test_jaya(trace_run):
    first, *steps = trace_run("jaya", 6)
    x = first.x
    for step in steps:
        assert_candidates_match(step, compute_jaya_children(x, step.draws[0]))
        x = select_greedily(x, step)


@pytest.mark.parametrize("shared_draws", [False, True])
def test_jaya_in_several_blocks(trace_run, monkeypatch, shared_draws):
    monkeypatch.setattr("sklearn_metaheur.optimizers._jaya._BLOCK_GENE_COUNT", 2 * D)
    first, step = trace_run(Jaya(shared_draws=shared_draws), 2, size=10)
    assert len(step.draws) == (1 if shared_draws else 4)
    assert_candidates_match(step, compute_jaya_children(first.x, np.hstack(step.draws)))


@pytest.mark.parametrize("noise_scale", [0, 0.025])
def test_st_jaya(trace_run, noise_scale):
    first, *steps = trace_run(STJaya(noise_scale=noise_scale), 25, size=100)
    x = first.x
    noise = noise_scale
    size_changes = set()
    noise_levels = []
    assert len(x) == 10 * D
    for step in steps:
        *resize_draws, r, z = step.draws if noise_scale else [*step.draws, 0]
        if resize_draws:
            size = min(100, max(D, round(len(x) * (0.5 + resize_draws[0][0]))))
            size_changes.add(np.sign(size - len(x)))
            copies = np.repeat(sort_by_loss(x)[:1], max(0, size - len(x)), axis=0)
            x = sort_by_loss(x)[:size] if size < len(x) else np.r_[x, copies]
        assert_candidates_match(
            step, np.clip(compute_jaya_children(x, r), LOW, HIGH) + noise * (HIGH - LOW) * z
        )
        excess_count = (step.f <= compute_loss(x)).sum() - 0.3 * len(x)
        noise = min(noise_scale, noise * np.exp(np.clip(0.1 * excess_count, -1, 1)))
        noise_levels.append(noise)
        x = select_greedily(x, step)
    assert size_changes >= {-1, 1}
    assert min(noise_levels) <= noise_scale / 2


@pytest.mark.parametrize("replacement", ["elitist", "greedy"])
def test_mbo(trace_run, replacement):
    first, *steps = trace_run(MBO(replacement=replacement, max_step=0.05), 6)
    x = first.x
    p = 5 / 12
    land_1_size = math.ceil(5 / 12 * N)
    for t, step in enumerate(steps, 1):
        x = sort_by_loss(x)
        u, length_draws, adjusting_draws, z = step.draws
        children = np.empty_like(x)
        for i, k in np.ndindex(N, D):
            from_first = int(u[1, i, k] * land_1_size)
            from_second = land_1_size + int(u[1, i, k] * (N - land_1_size))
            if i < land_1_size:
                children[i, k] = x[from_first if u[0, i, k] * 1.2 <= p else from_second, k]
            elif u[0, i, k] <= p:
                children[i, k] = x[0, k]
            else:
                m = i - land_1_size
                dx = (
                    math.ceil(-2 * len(steps) * math.log(1 - length_draws[m]))
                    * z[0, m, k]
                    / z[1, m, k]
                )
                children[i, k] = x[from_second, k] + (adjusting_draws[m, k] > p) * 0.05 / t**2 * (
                    dx - 0.5
                )
        assert_candidates_match(step, children)
        x = (
            select_greedily(x, step)
            if replacement == "greedy"
            else select_with_elites(x, step.x, 2)
        )


@pytest.mark.parametrize("optimizer", ["pso", "dpso"])
def test_particle_swarms(trace_run, optimizer):
    first, *steps = trace_run(optimizer, 12)
    x = first.x
    personal_bests = first.x
    v = 0
    for t, step in enumerate(steps, 1):
        tau = t / len(steps)
        u = step.draws[0] / 2**16
        varying = 0.9 - 0.5 * tau, 2.5 - 2 * tau, 0.5 + 2 * tau
        w, c1, c2 = varying if optimizer == "dpso" else (0.7298, 1.49618, 1.49618)
        v = np.clip(
            w * v
            + c1 * u[0] * (personal_bests - x)
            + c2 * u[1] * (sort_by_loss(personal_bests)[0] - x),
            -2,
            2,
        )
        assert_candidates_match(step, x + v)
        v = v * (abs(x + v) <= HIGH)
        x = step.x
        personal_bests = select_greedily(personal_bests, step)


def test_ga(trace_run):
    first, *steps = trace_run(GA(crossover_rate=0.7), 6)
    x = first.x
    for step in steps:
        x = sort_by_loss(x)
        tournament_draws, parent_draws, u, z = step.draws
        a, b = x[(tournament_draws * N).astype(int).min(axis=0)]
        blend = (a - 0.5 * (b - a)) + u[0] * 2 * (b - a)
        assert_candidates_match(
            step, np.where(parent_draws[:, None] < 0.7, blend, a) + (u[1] < 1 / D) * 0.1 * 10 * z
        )
        x = select_with_elites(x, step.x, 2)


def test_sga(trace_run):
    first, *steps = trace_run(SGA(mutation_rate=0.2), 6)
    x = first.x
    for step in steps:
        x = sort_by_loss(x)
        parent_draws, point_draws, u = step.draws
        children = []
        for parent, point in zip(
            x[1 + sample_by_rank(parent_draws, N - 1)],
            1 + (point_draws * (D - 1)).astype(int),
            strict=True,
        ):
            children += [np.r_[x[0, :point], parent[point:]], np.r_[parent[:point], x[0, point:]]]
        assert_candidates_match(step, np.where(u[0] < 0.2, LOW + 10 * u[1], children))
        x = select_with_elites(x, step.x, 2)


def test_bbo(trace_run):
    first, *steps = trace_run(BBO(mutation_rate=0.5), 8)
    x = first.x
    immigration = np.arange(1, N + 1) / N
    species = np.full(N, 1 / N)
    for step in steps:
        x = sort_by_loss(x)
        donors, copy_draws, u, duplicate_draws = step.draws
        donor_genes = x[sample_by_rank(donors, N - 1), np.arange(D)]
        children = np.where(copy_draws < np.arange(N)[:, None] / (N - 1), donor_genes, x)
        species = (
            np.r_[(immigration * species)[1:], 0] + np.r_[0, ((1 - immigration) * species)[:-1]]
        )
        rates = 0.5 * (1 - species / species.max())[N // 2 :, None]
        children[N // 2 :] = np.where(u[0] < rates, LOW + 10 * u[1], children[N // 2 :])
        duplicates = [i for i in range(N) if (children[:i] == children[i]).all(axis=1).any()]
        children[duplicates, (duplicate_draws[0, duplicates] * D).astype(int)] = (
            LOW + 10 * duplicate_draws[1, duplicates]
        )
        assert_candidates_match(step, children)
        x = select_with_elites(x, step.x, 2)


def test_aco(trace_run):
    first, *steps = trace_run("aco", 6)
    archive = sort_by_loss(first.x)
    rank_weights = np.exp(-(np.arange(N) ** 2) / (2 * 0.1**2 * N**2))
    for step in steps:
        u, z = step.draws
        guides = archive[(rank_weights.cumsum() / rank_weights.sum()).searchsorted(u)]
        assert_candidates_match(
            step, guides + z * 0.85 * abs(archive - guides[:, None]).sum(axis=1) / (N - 1)
        )
        archive = sort_by_loss(np.r_[archive, step.x])[:N]


def test_abc(trace_run):
    first, *steps = trace_run(ABC(limit=2), 20)
    x = first.x.copy()
    failures = np.zeros(N)
    phase = "employed"
    scout_count = 0
    for step in steps:
        if phase == "scout":
            assert_candidates_match(step, LOW + 10 * step.draws[0])
            x[failures.argmax()] = step.x[0]
            failures[failures.argmax()] = 0
            phase = "employed"
            scout_count = scout_count + 1
            continue
        *choices, partners, u = step.draws
        fitness = 1 / (1 + compute_loss(x))
        sources = (
            (fitness.cumsum() / fitness.sum()).searchsorted(choices[0]) if choices else range(N)
        )
        assert bool(choices) == (phase == "onlooker")
        children = x[sources]
        for child_index, i in enumerate(sources):
            j = int(u[0, child_index] * D)
            (k,) = sample_distinct_indices(i, partners[:, child_index], N)
            children[child_index, j] += (2 * u[1, child_index] - 1) * (x[i, j] - x[k, j])
        assert_candidates_match(step, children)
        for i, child in zip(sources, step.x, strict=True):
            x[i], failures[i] = (
                (child, 0) if compute_loss(child) < compute_loss(x[i]) else (x[i], failures[i] + 1)
            )
        phase = "onlooker" if phase == "employed" else "scout" if failures.max() > 2 else "employed"
    assert scout_count


def cross_binomially(mutants, x, rates, index_draws, u):
    return np.where(
        (u < rates) | (np.arange(D) == (index_draws * D).astype(int)[:, None]), mutants, x
    )


def test_de(trace_run):
    first, *steps = trace_run("de", 6)
    x = first.x
    for step in steps:
        donor_draws, index_draws, u = step.draws
        a, b, c = x[
            np.transpose([sample_distinct_indices(i, donor_draws[:, i], N, N, N) for i in range(N)])
        ]
        assert_candidates_match(step, cross_binomially(a + 0.5 * (b - c), x, 0.9, index_draws, u))
        x = select_greedily(x, step)


def test_l_shade(trace_run):
    initial_size = 20
    max_evals = 400
    first, *steps = trace_run(
        LSHADE(archive_rate=1.2), None, size=initial_size, max_evals=max_evals
    )
    x = first.x
    archive = []
    memory = np.full((2, 6), 0.5)
    update_count = 0
    evaluation_count = initial_size
    overwrite_count = 0
    eviction_count = 0
    # A generation's archive draws precede the next one's; the budget truncates the last one.
    for generation, (step, next_step) in enumerate(pairwise(steps)):
        progress = evaluation_count / max_evals if generation else 0
        x = sort_by_loss(x)[: round(initial_size + (4 - initial_size) * progress)]
        capacity = round(1.2 * len(x))
        for draw in step.draws[-7] if len(archive) > capacity else []:
            archive[int(draw * len(archive))] = archive[-1]
            archive.pop()
            eviction_count += 1
        assert len(archive) <= capacity

        v, z, best_draws, donor_draws, index_draws, u = step.draws[-6:]
        m_f, m_cr = memory[:, (v[0] * 6).astype(int)]
        positive_probability = 0.5 + np.arctan(m_f / 0.1) / np.pi
        f = np.minimum(1, m_f + 0.1 * np.tan(np.pi * (0.5 - v[1] * positive_probability)))
        cr = np.clip(m_cr + 0.1 * z, 0, 1)
        pool = np.array([*x, *archive])
        donors = [
            sample_distinct_indices(i, donor_draws[:, i], len(x), len(pool)) for i in range(len(x))
        ]
        a, b = np.transpose(donors)
        mutants = x + f[:, None] * (x[(best_draws * 2).astype(int)] - x + x[a] - pool[b])
        mutants = np.where(abs(mutants) > HIGH, (x + np.sign(mutants) * HIGH) / 2, mutants)
        assert_candidates_match(step, cross_binomially(mutants, x, cr[:, None], index_draws, u))

        improvement = np.maximum(compute_loss(x) - step.f, 0)
        if improvement.any():
            memory[:, update_count % 6] = [improvement @ s**2 / (improvement @ s) for s in (f, cr)]
            update_count += 1
        for i in improvement.nonzero()[0]:
            if len(archive) < capacity:
                archive.append(x[i])
            else:
                archive[int(next_step.draws[0][i] * capacity)] = x[i]
                overwrite_count += 1
        evaluation_count += len(x)
        x = select_greedily(x, step)
    assert len(x) <= 5
    assert min(overwrite_count, eviction_count, update_count) > 6


def test_gwo(trace_run):
    first, *steps = trace_run("gwo", 6)
    x = first.x
    evaluated = first.x
    for t, step in enumerate(steps, 1):
        a = 2 - 2 * (t - 1) / len(steps)
        u = step.draws[0]
        leaders = sort_by_loss(evaluated)[:3, None]
        assert_candidates_match(
            step, (leaders - a * (2 * u[:, 0] - 1) * abs(2 * u[:, 1] * leaders - x)).mean(axis=0)
        )
        x = step.x
        evaluated = np.r_[evaluated, step.x]


def test_mvo(trace_run):
    first, *steps = trace_run("mvo", 6)
    x = first.x
    for t, step in enumerate(steps, 1):
        x = sort_by_loss(x)
        donors, copy_draws, u = step.draws
        tau = t / len(steps)
        inflation = (compute_loss(x) / np.linalg.norm(compute_loss(x)))[1:, None]
        children = np.where(
            copy_draws < inflation, x[sample_by_rank(donors, N), np.arange(D)], x[1:]
        )
        perturbed_genes = x[0] + np.where(u[1] < 0.5, 1, -1) * (1 - tau ** (1 / 6)) * (
            LOW + 10 * u[2]
        )
        assert_candidates_match(step, np.where(u[0] < 0.2 + 0.8 * tau, perturbed_genes, children))
        x = np.r_[x[:1], step.x]


@pytest.fixture
def trace_strategy(trace_run):
    """Trace an evolution strategy from 3 with σ = 0.5, in a box too large to matter."""

    def run(name, n, size):
        optimizer = OPTIMIZERS[name](step_size=0.5)
        return trace_run(optimizer, 30, size, (-1e3, 1e3), n, x0=np.full(n, 3.0))[1:]

    return run


def compute_log_weights(size, top):
    w = np.maximum(0, np.log(top) - np.log(np.arange(1, size + 1)))
    return w / w.sum()


def compute_expected_norm(n):
    return n**0.5 * (1 - 1 / (4 * n) + 1 / (21 * n**2))


def update_path(p, c, mu_w, y):
    return (1 - c) * p + math.sqrt(mu_w * c * (2 - c)) * y


def test_clipped_samples_are_ranked_with_a_distance_penalty(trace_run):
    steps = trace_run(OPTIMIZERS["snes"](step_size=4.0), 12, x0=np.full(D, 4.0))[1:]
    m = 4
    sigma = 4
    w = compute_log_weights(N, N / 2 + 1) - 1 / N
    reordered_count = 0
    for step in steps:
        samples = m + sigma * step.draws[-1]
        assert_candidates_match(step, samples, 1e-4)
        violations = (((samples - samples.clip(LOW, HIGH)) / sigma) ** 2).mean(axis=1)
        order = (step.f + (np.median(step.f) - step.f.min()) * violations).argsort()
        reordered_count += (order != step.f.argsort()).any()
        z = step.draws[-1][order]
        m = m + sigma * (w @ z)
        sigma = sigma * np.exp((3 + np.log(D)) / (5 * D**0.5) / 2 * (w @ (z**2 - 1)))
    assert reordered_count


def test_snes(trace_strategy):
    m = 3
    sigma = 0.5
    w = compute_log_weights(N, N / 2 + 1) - 1 / N
    for step in trace_strategy("snes", D, N):
        assert_allclose(step.x, m + sigma * step.draws[-1], atol=1e-4)
        z = step.draws[-1][step.f.argsort()]
        m = m + sigma * (w @ z)
        sigma = sigma * np.exp((3 + np.log(D)) / (5 * D**0.5) / 2 * (w @ (z**2 - 1)))


def test_sep_cma_es(trace_strategy):
    n = D
    w = compute_log_weights(N // 2, N // 2 + 0.5)
    mu = 1 / (w @ w)
    c_s = (mu + 2) / (n + mu + 3)
    c_c = 4 / (n + 4)
    d_s = 1 + c_s + 2 * max(0, math.sqrt((mu - 1) / (n + 1)) - 1)
    c = 2 / (mu * (n + 2**0.5) ** 2) + (1 - 1 / mu) * min(1, (2 * mu - 1) / ((n + 2) ** 2 + mu))
    c = c * (n + 2) / 3
    m = 3
    sigma = 0.5
    C = np.ones(n)
    p_s = 0
    p_c = 0
    for t, step in enumerate(trace_strategy("sep-cma-es", n, N), 1):
        assert_allclose(step.x, m + sigma * C**0.5 * step.draws[-1], atol=1e-4)
        z = step.draws[-1][step.f.argsort()[: N // 2]]
        y = C**0.5 * z
        m = m + sigma * (w @ y)
        p_s = update_path(p_s, c_s, mu, w @ z)
        length = np.linalg.norm(p_s)
        h = length / math.sqrt(1 - (1 - c_s) ** (2 * t)) < (
            1.4 + 2 / (n + 1)
        ) * compute_expected_norm(n)
        p_c = update_path(p_c, c_c, mu, h * (w @ y))
        C = (1 - c) * C + c / mu * p_c**2 + c * (1 - 1 / mu) * (w @ y**2)
        sigma *= math.exp(c_s / d_s * (length / compute_expected_norm(n) - 1))


def test_cr_fm_nes(trace_strategy):
    n = 12
    size = 10
    steps = trace_strategy("cr-fm-nes", n, size)
    rank_weights = compute_log_weights(size, size / 2 + 1)
    mu = 1 / (rank_weights @ rank_weights)
    c_s = (mu + 2) / (n + mu + 5)
    c_c = (4 + mu / n) / (n + 4 + 2 * mu / n)
    c_1 = 2 / ((n + 1.3) ** 2 + mu) * (n - 5) / 6
    eta_b = math.tanh((min(0.02 * size, 3 * math.log(n)) + 5) / (0.23 * n + 25))
    kappa = brentq(lambda h: (1 + h * h) * math.exp(h * h / 2) / 0.24 - n - 10, 0, 9)
    kappa *= min(1, math.sqrt(size / n))
    m = 3
    sigma = 0.5
    d = np.ones(n)
    v = steps[0].draws[-2] / n**0.5
    p_s = 0
    p_c = 0
    phases = set()
    for step in steps:
        z = np.r_[step.draws[-1], -step.draws[-1]]
        nu = v @ v
        e = v / nu**0.5
        gamma = 1 + nu
        y = z + (gamma**0.5 - 1) * np.outer(z @ e, e)
        g = e**2
        assert_allclose(step.x, m + sigma * d * y, atol=1e-4)
        z = z[step.f.argsort()]
        y = y[step.f.argsort()]
        w = rank_weights - 1 / size
        p_s = update_path(p_s, c_s, mu, w @ z)
        phases.add(moving := np.linalg.norm(p_s) >= compute_expected_norm(n))
        eta_s = 1 if moving else math.tanh((0.024 * size + 0.7 * n + 20) / (n + 12))
        if moving:
            w = rank_weights * np.exp(kappa * np.linalg.norm(z, axis=1))
            w = w / w.sum() - 1 / size
        m = m + sigma * d * (w @ y)
        p_c = update_path(p_c, c_c, mu, d * (w @ y))
        alpha = min(1, math.sqrt(nu**2 + (2 * gamma - gamma**0.5) / g.max()) / (2 + nu))
        b = 2 * alpha**2 - (1 - alpha**2) * nu**2 / gamma
        H = 2 - (b + 2 * alpha**2) * g
        v_step = 0
        d_step = 0
        for sample, omega in zip([*y, p_c / d], [*(eta_b * w), c_1], strict=True):
            q = e @ sample
            r = q * sample - (q * q + gamma) * e / 2
            s = sample**2 - nu / gamma * q * sample * e - 1
            s -= alpha / gamma * ((2 + nu) * r * e - nu * (e @ r) * g)
            s = s / H - b * (g @ (s / H)) / (1 + b * g @ (g / H)) * g / H
            r -= alpha * ((2 + nu) * s * e - (g @ s) * e)
            v_step = v_step + omega * r
            d_step = d_step + omega * s
        v = v + v_step / nu**0.5
        d = d * (1 + d_step)
        d /= np.exp(np.log(d).mean() + np.log(1 + v @ v) / (2 * n))
        sigma *= math.exp(eta_s / 2 * w @ ((z**2).sum(axis=1) / n - 1))
    assert phases == {True, False}
