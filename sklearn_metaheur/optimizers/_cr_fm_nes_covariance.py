"""The natural-gradient update of CR-FM-NES's covariance D(I + vvᵀ)D (Nomura & Ono 2022).

Notation: ν = ‖v‖², γ = 1 + ν, e = v/‖v‖ and q = eᵀy; products of vectors are elementwise.
"""

import numpy as np

from .._utils.jit import kernel
from .._utils.types import Array


@kernel
def update_covariance(
    d: Array, v: Array, p_c: Array, y: Array, q: Array, w: Array, finite_count: int, mu_w: float
) -> Array:
    """Update p_c, v and D in place; return the step of the mean, δ/σ = D·Σwy."""
    n = len(d)
    size = len(w)
    c_c = (4 + mu_w / n) / (n + 4 + 2 * mu_w / n)
    c_1 = 2 / ((n + 1.3) * (n + 1.3) + mu_w) * max(n - 5, 0) / 6 * finite_count / size
    eta_b = np.tanh((min(0.02 * finite_count, 3 * np.log(n)) + 5) / (0.23 * n + 25))

    # Accumulate s = Σωy², r = Σωqy and Σωq² over the samples (ω = η_B·w, so Σω = 0).
    mean_step = np.zeros(n)
    s = np.zeros(n)
    r = np.zeros(n)
    q_squared = 0.0
    for i in range(size // 2):
        mirror_index = size // 2 + i  # y[mirror_index] = -y[i]
        odd_weight = w[i] - w[mirror_index]
        even_weight = eta_b * (w[i] + w[mirror_index])
        q_squared += even_weight * q[i] * q[i]
        for j in range(n):
            mean_step[j] += odd_weight * y[i, j]
            s[j] += even_weight * y[i, j] * y[i, j]
            r[j] += even_weight * q[i] * y[i, j]

    # p_c ← (1 - c_c)p_c + √(μ_w·c_c(2 - c_c))·δ/σ
    nu = 0.0
    q_path = 0.0
    for j in range(n):
        mean_step[j] *= d[j]
        p_c[j] = (1 - c_c) * p_c[j] + np.sqrt(mu_w * c_c * (2 - c_c)) * mean_step[j]
        nu += v[j] * v[j]
        q_path += v[j] * p_c[j] / d[j]
    gamma = 1 + nu
    inverse_norm = 1 / np.sqrt(nu)
    q_path *= inverse_norm
    q_squared += c_1 * q_path * q_path

    # Add y = p_c/D with ω = c₁; then s = Σω(y² - (ν/γ)qye - 1) and r = Σω(qy - (q² + γ)e/2).
    for j in range(n):
        e = v[j] * inverse_norm
        y_path = p_c[j] / d[j]
        r[j] += c_1 * q_path * y_path
        s[j] += c_1 * (y_path * y_path - 1) - nu / gamma * r[j] * e
        r[j] -= (q_squared + gamma * c_1) / 2 * e
    _apply_natural_gradient(d, v, s, r, nu)
    _normalize_determinant(d, v)
    return mean_step


@kernel
def _apply_natural_gradient(d: Array, v: Array, s: Array, r: Array, nu: float) -> None:
    """Apply the inverse Fisher matrix to the gradients `s` and `r`, and update D and v."""
    n = len(d)
    gamma = 1 + nu
    inverse_norm = 1 / np.sqrt(nu)
    max_v_squared = 0.0
    for j in range(n):
        max_v_squared = v[j] * v[j] if v[j] * v[j] > max_v_squared else max_v_squared
    alpha = np.sqrt(nu * nu + (2 * gamma - np.sqrt(gamma)) * nu / max_v_squared) / (2 + nu)
    alpha = min(1.0, alpha)
    b = 2 * alpha * alpha - (1 - alpha * alpha) * nu * nu / gamma

    # s ← (s - (α/γ)[(2 + ν)re - ν(eᵀr)g])/H, where g = e² and H = 2 - (b + 2α²)g.
    e_dot_r = 0.0
    for j in range(n):
        e_dot_r += v[j] * inverse_norm * r[j]
    g_dot_s = 0.0
    g_dot_g = 0.0
    for j in range(n):
        e = v[j] * inverse_norm
        g = e * e
        inverse_h = 1 / (2 - (b + 2 * alpha * alpha) * g)
        s[j] = (s[j] - alpha / gamma * ((2 + nu) * r[j] * e - nu * e_dot_r * g)) * inverse_h
        g_dot_s += g * s[j]
        g_dot_g += g * g * inverse_h

    # s ← s - b(gᵀs)/(1 + b·gᵀ(g/H))·g/H; v ← v + (r - α[(2 + ν)s - gᵀs]e)/‖v‖; D ← D(1 + s).
    correction = b * g_dot_s / (1 + b * g_dot_g)
    g_dot_s -= correction * g_dot_g
    for j in range(n):
        e = v[j] * inverse_norm
        g = e * e
        s[j] -= correction * g / (2 - (b + 2 * alpha * alpha) * g)
        v[j] += (r[j] - alpha * ((2 + nu) * s[j] - g_dot_s) * e) * inverse_norm
        d[j] *= 1 + s[j] if s[j] > -0.9 else 0.1


@kernel
def _normalize_determinant(d: Array, v: Array) -> None:
    """D ← D / exp(mean(ln D) + ln(1 + ‖v‖²)/(2n)), so that det(D(I + vvᵀ)D) = 1."""
    n = len(d)
    nu = 0.0
    for j in range(n):
        nu += v[j] * v[j]
    log_determinant = np.log(1 + nu) / 2
    product = 1.0
    for j in range(n):  # a running product avoids most of the logarithms
        product *= d[j]
        if j == n - 1 or not 1e-100 < product < 1e100:
            log_determinant += np.log(product)
            product = 1.0
    for j in range(n):
        d[j] *= np.exp(-log_determinant / n)
