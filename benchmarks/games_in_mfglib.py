"""The peer's half of `games`: its fastest algorithm and setting on one game, tuning not counted."""

import json
import sys
import time

import numpy as np
import torch
from mfglib.alg import FictitiousPlay, OnlineMirrorDescent, PriorDescent
from mfglib.env import Environment

game = np.load(sys.argv[1])
kernel = torch.tensor(game["kernel"].transpose(2, 0, 1).copy(), dtype=torch.float32)
cost, strength = torch.tensor(game["cost"], dtype=torch.float32), float(game["strength"])
environment = Environment(
    T=int(game["horizon"]) - 1,
    S=cost.shape[:1],
    A=cost.shape[1:],
    mu0=torch.tensor(game["initial"], dtype=torch.float32),
    r_max=float(cost.max()) + strength,
    reward_fn=lambda _, step, crowd: -cost - strength * crowd.sum(dim=1, keepdim=True),
    transition_fn=lambda *_: kernel,
)

# MFOMO and OMI, which build dense matrices over all steps and pairs, are left out.
candidates = [OnlineMirrorDescent(alpha) for alpha in (64, 32, 16, 8, 4, 2, 1, 0.5, 0.25)]
candidates += [FictitiousPlay(alpha) for alpha in (0.0, 0.1, 0.3)]
candidates += [PriorDescent(eta, inner) for eta in (0.03, 0.3) for inner in (1, 5)]
best = {"seconds": np.inf}
for most, kept in (20, 5), (100, 3), (500, 2), (4000, 1):
    reached = []
    for algorithm in candidates:
        begun = time.perf_counter()
        _, scores, _ = algorithm.solve(
            environment, max_iter=most, atol=float(game["target"]), rtol=0
        )
        taken = time.perf_counter() - begun
        reached.append(np.nanmin(scores))
        if scores[-1] <= game["target"] and taken < best["seconds"]:
            best = {"seconds": taken, "algorithm": type(algorithm).__name__, "start": scores[0]}
            most = len(scores) + 2
    if best["seconds"] < np.inf:
        break
    candidates = [candidates[place] for place in np.argsort(reached)[:kept]]
print(json.dumps(best))
