"""Logistic labels on a uniform sphere (Mussmann and Dasgupta 2022).

`norm` is the length of the true weights times the sphere's radius; only that product matters.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

# Gauss-Legendre on [0, 1], after the change of variable u^3: at a large norm, the integrands turn near zero.
_roots, _weights = (torch.from_numpy(part) for part in np.polynomial.legendre.leggauss(48))
NODES, WEIGHTS = ((_roots + 1) / 2) ** 3, 3 * ((_roots + 1) / 2) ** 2 * _weights / 2


def angle_between(first: Tensor, second: Tensor) -> Tensor:
    """The angle between vectors, accurate where it is tiny. A zero vector is at right angles to any other."""
    first, second = normalize(first, dim=-1, eps=1e-300), normalize(second, dim=-1, eps=1e-300)
    return 2 * torch.atan2((first - second).norm(dim=-1), (first + second).norm(dim=-1))


def excess_error(angle: Tensor | float, dim: int, norm: float) -> Tensor:
    """How much more often than the true weights a linear classifier at `angle` from them errs.

    It is the integral over phi in [0, angle] of E[tanh(norm rho sin(phi) / 2)] / pi, where rho is the
    length of a uniform point's shadow on the plane of the two classifiers.
    """
    angle = torch.as_tensor(angle, dtype=torch.float64).cpu()
    acute = torch.minimum(angle, math.pi - angle)
    rho, mass = _shadow(dim)
    gain = ((acute[..., None] * NODES).sin()[..., None] * (norm / 2 * rho)).tanh_() @ mass
    excess = acute * (gain @ WEIGHTS) / math.pi
    if (obtuse := angle > math.pi / 2).any():
        # A classifier errs exactly where its opposite does not.
        return torch.where(obtuse, 1 - 2 * bayes_error(dim, norm) - excess, excess)
    return excess


def bayes_error(dim: int, norm: float) -> float:
    """The error of the true weights.

    >>> round(bayes_error(dim=10, norm=0), 9)
    0.5
    """
    rho, mass = _shadow(dim)
    return float(WEIGHTS @ torch.sigmoid(-norm * torch.outer((math.pi / 2 * NODES).sin(), rho)) @ mass)


def cramer_rao_limit(dim: int, norm: float, labels: int) -> float:
    """The mean excess error of an efficient estimate, had every label been bought on the true boundary.

    Each of the dim - 1 components of the angle then has variance 4 (dim - 1) / (labels norm^2), and a
    small angle t costs norm E[rho] t^2 / (4 pi).
    """
    rho, mass = _shadow(dim)
    return float(rho @ mass) * (dim - 1) ** 2 / (math.pi * labels * norm)


def onto_boundary(points: Tensor, weights: Tensor, radius: float) -> Tensor:
    """The sphere's nearest points to (..., k, d) `points` on the boundary of (..., d) `weights`.

    Uniform points come out uniform on the boundary.
    """
    axis = normalize(weights, dim=-1, eps=1e-300).unsqueeze(-2)
    across = points - (points * axis).sum(-1, keepdim=True) * axis
    return across * (radius / across.norm(dim=-1, keepdim=True))


def project(weights: Tensor, centre: Tensor, half_angle: Tensor) -> Tensor:
    """The nearest point that is no longer than `centre`, and within an acute `half_angle` of it.

    The ball is centred on the cone's tip, so projecting onto the cone and then the ball is exact.
    Shapes are (..., d), (..., d) and (..., 1).
    """
    radius = centre.norm(dim=-1, keepdim=True).clamp(min=1e-300)
    axis = centre / radius
    along = (weights * axis).sum(-1, keepdim=True)
    across = weights - along * axis
    aside = across.norm(dim=-1, keepdim=True).clamp(min=1e-300)
    angle = torch.minimum(torch.atan2(aside, along), half_angle)
    cos, sin = angle.cos(), angle.sin()
    length = torch.minimum((along * cos + aside * sin).clamp(min=0), radius)
    return length * cos * axis + length * sin / aside * across


def _shadow(dim: int) -> tuple[Tensor, Tensor]:
    """Nodes and masses for rho, whose density is (dim - 2) rho (1 - rho^2)^((dim - 4) / 2)."""
    if dim == 2:
        return torch.ones(1, dtype=torch.float64), torch.ones(1, dtype=torch.float64)
    # With rho = sin(alpha) the density is smooth, and has less than e^-30 of its mass past `top`.
    top = min(math.pi / 2, 8 / math.sqrt(dim))
    alpha = top * NODES
    return alpha.sin(), (dim - 2) * alpha.sin() * alpha.cos() ** (dim - 3) * top * WEIGHTS
