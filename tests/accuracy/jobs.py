"""Draws simulated jobs: a layout, a format, clocks, noise, and faults that cost at least 4% of the step."""
import random
import tempfile

from simulator import FORMATS, flags, simulate_into

CAUSES = ["slow_compute", "slow_host", "dataloader", "gc", "slow_link", "stage_imbalance", "load_imbalance",
          "slow_node"]
LEAST_COST = 0.04
# tp, pp, dp
LAYOUTS = [(1, 1, 4), (1, 1, 8), (1, 1, 16), (2, 1, 4), (4, 1, 4), (2, 1, 8), (1, 2, 4), (1, 4, 2), (2, 2, 2),
           (2, 2, 4), (2, 4, 2), (4, 2, 2), (2, 4, 4), (4, 2, 4), (8, 1, 3)]
# A factor is 1 plus a value drawn from this range, evenly in its logarithm.
EXCESS = {"slow_compute": (0.06, 1), "slow_host": (3, 20), "dataloader": (0.06, 1), "gc": (0.1, 1.5),
          "slow_link": (0.5, 8), "stage_imbalance": (0.15, 1), "load_imbalance": (0.08, 0.8), "slow_node": (0.06, 0.6)}


def draw_layout(rng):
    tp, pp, dp = rng.choice(LAYOUTS)
    return dict(tp=tp, pp=pp, dp=dp, steps=rng.randint(4, 8), microbatches=rng.choice([1, 2, 4] if pp == 1 else [4, 6]),
                layers=rng.choice([2, 3]), moe=dp >= 4 and rng.random() < 0.2, jitter=rng.choice([0.01, 0.02, 0.05]),
                clock_skew_us=rng.choice([0, 500, 3000]), seed=rng.randrange(1, 1 << 30), jobs=1)


def is_possible(cause, layout):
    ranks = layout["tp"] * layout["pp"] * layout["dp"]
    return {"stage_imbalance": layout["pp"] > 1, "slow_node": ranks > 8}.get(cause, True)


def draw_fault(rng, cause, layout):
    low, high = EXCESS[cause]
    rank = rng.randrange(layout["tp"] * layout["pp"] * layout["dp"])
    fault = f"{cause}:{rank}:{1 + low * (high / low) ** rng.random():.3f}"
    if cause == "gc" or (cause not in ("stage_imbalance", "slow_node") and rng.random() < 0.25):
        steps = rng.sample(range(1, layout["steps"] + 1), rng.randint(1, layout["steps"] // 2))
        fault += ":" + ",".join(map(str, sorted(steps)))
    return fault


def is_fair(layout, faults):
    """Every fault costs enough by itself, and no rank has two."""
    with tempfile.TemporaryDirectory() as path:
        truth = simulate_into(path, flags(faults, format="none", **layout)).truth
    hit = [rank for fault in truth["faults"] for rank in fault["ranks"]]
    healthy = truth["healthy_step_us"]
    alone = [fault["step_without_us"] for fault in truth["faults"]] if len(faults) == 2 else [truth["step_us"]]
    return len(hit) == len(set(hit)) and all(step >= healthy * (1 + LEAST_COST) for step in alone)


def draw_job(seed, number, is_healthy):
    """The simulator's flags. The causes and formats take turns, and every fifth job has a second fault."""
    rng = random.Random(f"{seed}/{number}/{is_healthy}")
    causes = [] if is_healthy else [CAUSES[number % len(CAUSES)]]
    if causes and number % 5 == 4:
        causes.append(rng.choice([cause for cause in CAUSES if cause != causes[0]]))
    while True:
        layout = draw_layout(rng)
        if all(is_possible(cause, layout) for cause in causes):
            faults = [draw_fault(rng, cause, layout) for cause in causes]
            if is_healthy or is_fair(layout, faults):
                return flags(faults, format=FORMATS[number % len(FORMATS)], **layout)
