"""The default model: an average of regressions that allow the geos to drift apart."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from geotbr.arrays import Floats
from geotbr.models.classic import Classic, noise_posterior
from geotbr.models.distributions import Student, StudentPaths
from geotbr.models.noise import Noise
from geotbr.models.protocol import ClosedFormFit, Inputs, noise_floor

NOISES = [Noise(0, 0), Noise(0.5, 0.5), Noise(0.5, 0.9)]
NOISES += [Noise(rho, share) for rho in (0.85, 0.97) for share in (0.25, 0.6, 0.9)]
NOISES += [Noise(0.997, share) for share in (0.6, 0.9, 0.98)]
RIDGES = np.array([0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100])


@dataclass(frozen=True)
class Adaptive:
    """The textbook regression, plus a ridge on each control, under noise that may drift."""

    name: ClassVar[str] = "adaptive"
    assumes_independence: ClassVar[bool] = False

    def for_refits(self) -> Adaptive:
        return self

    def fit(self, inputs: Inputs, seed: int = 0) -> ClosedFormFit:
        n, y, time = inputs.n_pre, inputs.y, inputs.time
        controls = _clipped(inputs.controls, n)
        raw = np.column_stack([controls.sum(axis=1), inputs.covariates])
        size = np.abs(raw[:n]).max(axis=0) + 1e-300
        flat = np.column_stack([np.ones(len(raw)), (raw - raw[:n].mean(axis=0)) / size])
        _, values, axes = np.linalg.svd(flat[:n], full_matrices=False)
        kept = values > 1e-11 * values[0]
        flat = flat @ axes[kept].T / values[kept]
        k, df = flat.shape[1], n - flat.shape[1]
        own = controls - flat @ (flat[:n].T @ controls[:n])
        spread = own[:n].std(axis=0)
        varies = spread > 1e-9 * np.abs(controls[:n]).max(axis=0)
        own = own[:, varies] / spread[varies]
        features = own / np.sqrt(max(own.shape[1], 1))
        if inputs.cycle == 7:
            features = np.column_stack([features, np.eye(7)[time % 7] - 1 / 7])
        if features.shape[1] > len(features):
            features = np.linalg.qr(features.T, mode="r").T
        columns = np.column_stack([flat, features])

        evidence, peers, parts = [], [], []
        for noise in NOISES:
            white, logdet = noise.whiten(np.column_stack([y, columns[:n]]), time[:n])
            basis, triangle = np.linalg.qr(white[:, 1 : k + 1])
            logdet += 2 * np.log(np.abs(triangle.diagonal())).sum()
            others = noise.whiten(own[:n], time[:n])[0] if varies.any() else own[:n]
            others = others - basis @ (basis.T @ others)
            peers.append(-0.5 * (logdet + df * np.log((others**2).sum(axis=0))))
            on_flat = np.linalg.solve(triangle, basis.T @ white)
            left = white - white[:, 1 : k + 1] @ on_flat
            target, ridge = left[:, 0], left[:, k + 1 :]
            strength, axes = np.linalg.eigh(ridge.T @ ridge)
            pull = axes.T @ (ridge.T @ target)
            variance = RIDGES[:, None] / (1 + RIDGES[:, None] * strength)
            squares = np.maximum(target @ target - variance @ pull**2, df * noise_floor(y) ** 2)
            penalty = np.log1p(RIDGES[:, None] * strength).sum(axis=1)
            evidence.append(-0.5 * (logdet + penalty + df * np.log(squares)))
            carry = noise.whiten(noise.drift(time[:n], time[n:]), time[:n])[0].T
            fresh = np.column_stack([np.zeros(len(carry)), columns[n:]]) - carry @ white
            on_basis = np.linalg.solve(triangle.T, fresh[:, 1 : k + 1].T).T
            fresh = fresh - fresh[:, 1 : k + 1] @ on_flat
            loading = fresh[:, k + 1 :] @ axes
            shape = noise.drift(time[n:], time[n:]) + (1 - noise.share) * np.eye(len(carry))
            shape += on_basis @ on_basis.T - carry @ carry.T
            means = (variance * pull) @ loading.T - fresh[:, 0]
            errors = target - (variance * pull) @ (ridge @ axes).T
            parts.append((means, shape, loading, variance, squares / df, errors))

        log_weights = np.log(_mixture(np.array(peers)))[:, None] + 0.4 * np.array(evidence)
        weights = special.softmax(log_weights)
        mean = sum(w @ part[0] for w, part in zip(weights, parts, strict=True))
        total = np.zeros((len(mean), len(mean)))
        innovations = np.zeros(n)
        for w, (means, shape, loading, variance, s2, errors) in zip(weights, parts, strict=True):
            total += (w @ s2) * shape + (loading * ((w * s2) @ variance)) @ loading.T
            total += (means - mean).T * w @ (means - mean)
            innovations += (w / np.sqrt(s2)) @ errors
        plain = Classic().fit(inputs)
        sigma = float(np.sqrt(sum(w @ part[4] for w, part in zip(weights, parts, strict=True))))
        return ClosedFormFit(
            counterfactual=StudentPaths(mean, total * 1.15**2, df),
            regression=plain.regression,
            replicate=Student(plain.regression.mean, np.full(n, sigma), df),
            innovations=innovations,
            parameters={**plain.parameters, "sigma": noise_posterior(sigma, df)},
            control_weights=plain.control_weights,
            drift_share=float(
                np.clip(1 - plain.counterfactual.total().sd ** 2 / total.sum(), 0, 1)
            ),
        )


def _clipped(controls: Floats, n: int) -> Floats:
    centre, spread = controls[:n].mean(axis=0), controls[:n].std(axis=0)
    moves = (controls[n:] - centre) / np.where(spread > 0, spread, np.inf)
    usual = np.median(moves, axis=1, keepdims=True)
    return np.vstack([controls[:n], centre + spread * np.clip(moves, usual - 5, usual + 5)])


def _mixture(log_likelihood: Floats) -> Floats:
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=0))
    count, series = likelihood.shape
    weights = np.full(count, 1 / count)
    for _ in range(30):
        weights = (weights * (likelihood @ (1 / (weights @ likelihood))) + 3 / count) / (series + 3)
    return weights
