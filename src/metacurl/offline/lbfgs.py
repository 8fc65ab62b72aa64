"""The two-loop recursion of L-BFGS, compiled because its vectors are often short."""

from typing import Any

from metacurl.model.machine import compiled


@compiled
def two_loops(
    pairs: Any,
    stored: int,
    gain: float,
    inverse: Any,
    scale: float,
    gradient: Any,
    out: Any,
    weights: Any,
) -> float:
    """The L-BFGS direction, over the entries whose diagonal guess `inverse` is not 0.

    `pairs` is a ring of moves and of the two parts of the gradient's change, of which the second
    grows with `gain`. Returns the factor by which the diagonal was scaled.
    """
    size, memory = len(gradient), pairs.shape[1]
    for i in range(size):
        out[i] = gradient[i] if inverse[i] else 0.0
    scaled = False
    for age in range(min(stored, memory)):
        slot = (stored - 1 - age) % memory
        move, wanted, real = pairs[0, slot], pairs[1, slot], pairs[2, slot]
        curvature = along = length = 0.0
        for i in range(size):
            change = wanted[i] + gain * real[i] if inverse[i] else 0.0
            curvature += move[i] * change
            length += change * inverse[i] * change
            along += move[i] * out[i]
        weights[0, age] = 1 / curvature if curvature > 0 and length > 0 else 0.0
        weights[1, age] = weight = along * weights[0, age]
        if weights[0, age] and not scaled:
            scale, scaled = curvature / length, True
        for i in range(size):
            out[i] -= weight * (wanted[i] + gain * real[i]) if inverse[i] else 0.0
    for i in range(size):
        out[i] *= scale * inverse[i]
    for age in range(min(stored, memory) - 1, -1, -1):
        slot = (stored - 1 - age) % memory
        move, wanted, real = pairs[0, slot], pairs[1, slot], pairs[2, slot]
        along = 0.0
        for i in range(size):
            along += (wanted[i] + gain * real[i]) * out[i]
        weight = weights[1, age] - along * weights[0, age]
        for i in range(size):
            out[i] += weight * move[i] if inverse[i] else 0.0
    return scale
