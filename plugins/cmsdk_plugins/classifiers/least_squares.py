"""Least squares that takes more rows, on the Cholesky factor of the inputs' products."""

import math

import numpy as np
from scipy.linalg import lapack

from cmsdk.dsp import kernel


def factor_of(products: np.ndarray) -> np.ndarray:
    """The upper triangle R for which R'R is `products`."""
    # This keeps the system solvable when rounding has swallowed the ridge.
    margin = 1e-14 * products.trace() * np.eye(len(products))
    return np.linalg.cholesky(products + margin).T.copy()


def solution(factor: np.ndarray, right_sides: np.ndarray) -> np.ndarray:
    """The X for which R'R X is `right_sides`."""
    weights: np.ndarray = lapack.dpotrs(factor.T, right_sides, lower=True)[0]
    return weights


@kernel
def rotate_in(factor: np.ndarray, rows: np.ndarray) -> None:
    """Add the rows' products by Givens rotations, in place. The rows are used up."""
    for row in rows:
        for pivot in range(len(row)):
            upper, rest = factor[pivot, pivot:], row[pivot:]
            length = math.sqrt(upper[0] ** 2 + rest[0] ** 2)
            cosine, sine = upper[0] / length, rest[0] / length
            for index in range(len(rest)):
                old, new = upper[index], rest[index]
                upper[index], rest[index] = cosine * old + sine * new, cosine * new - sine * old
