"""Plain float64 NumPy versions of what the package computes in other ways."""

import numpy as np
from scipy.special import expit, log_softmax, softmax
from scipy.stats import entropy


def candan_matrix(n, order):
    s = np.diag(2 * np.cos(2 * np.pi * np.arange(n) / n))
    s += np.roll(np.eye(n), 1, axis=1) + np.roll(np.eye(n), -1, axis=1)
    delta = np.eye(n)
    pairs = range(1, (n - 1) // 2 + 1)
    even = [delta[0], *((delta[k] + delta[-k]) / 2**0.5 for k in pairs)]
    even += [delta[n // 2]] if n % 2 == 0 else []
    odd = [(delta[k] - delta[-k]) / 2**0.5 for k in pairs]
    matrix = np.zeros((n, n), complex)
    for parity, basis in enumerate([even, odd]):
        basis = np.reshape(basis, (-1, n)).T
        vectors = basis @ np.linalg.eigh(basis.T @ s @ basis)[1][:, ::-1]
        h = parity + 2 * np.arange(vectors.shape[1])
        matrix += vectors * np.exp(-0.5j * np.pi * order * h) @ vectors.T
    return np.fft.fftshift(matrix)


def spectrum_entropy(magnitudes, name, n_bins=256):
    a = magnitudes.ravel()
    if name in ("power", "magnitude"):
        return entropy(a**2 if name == "power" else a, base=2) if a.any() else 0.0
    if name == "saturating":
        unit = np.minimum(a, 1)
    elif np.ptp(a) <= 1e-9 * a.max():
        return 0.0
    else:
        a = np.log1p(255 * a) if name == "log" else a
        unit = (a - a.min()) / np.ptp(a)
    return entropy(np.bincount(np.rint((n_bins - 1) * unit).astype(int)), base=2)


def frfe(image, orders, names, matrix=candan_matrix, n_bins=256, stretch=True):
    x = image.astype(float)
    if stretch:
        x = (x - x.min()) / (np.ptp(x) or 1)
    down, across = ([np.eye(n) if a == 0 else matrix(n, a) for a in orders] for n in x.shape)
    spectra = [abs(f @ x @ g.T) for f in down for g in across]
    return np.array([spectrum_entropy(a, name, n_bins) for name in names for a in spectra])


ACTIVATIONS = {
    "identity": lambda z: z,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
}


def compute_forward_pass(X, coefs, intercepts, activation):
    z = X @ coefs[0] + intercepts[0]
    for coef, intercept in zip(coefs[1:], intercepts[1:], strict=True):
        z = ACTIVATIONS[activation](z) @ coef + intercept
    return z


def compute_row_losses(z, y, output, loss):
    if output == "identity":
        return (abs(z - y) if loss == "absolute_error" else (z - y) ** 2 / 2).mean(axis=1)
    if output == "logistic":
        losses = np.logaddexp(0, z * (1 - 2 * y)) if loss == "log_loss" else (expit(z) - y) ** 2
        return losses.sum(axis=1)
    labels = y[:, 0].astype(int)
    if loss == "log_loss":
        return -log_softmax(z, axis=1)[np.arange(len(z)), labels]
    return ((softmax(z, axis=1) - np.eye(z.shape[1])[labels]) ** 2).sum(axis=1)
