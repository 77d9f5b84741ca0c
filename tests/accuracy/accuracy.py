"""Runs -m diagnose on simulated jobs and compares it with their truth. Exits with 1 if it misses a target."""
import argparse
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from jobs import CAUSES, draw_job
from program import Program
from simulator import simulate_into

NOTHING = "nothing"


@dataclass
class Trial:
    words: list
    planted: dict  # cause: ranks
    found: dict
    gain_errors: list  # of the causes that were found, as shares of the step

    @property
    def is_right(self):
        return self.planted == self.found

    def confusions(self):
        """A pair of planted and found cause for each fault, and for each finding that belongs to none."""
        extra = [cause for cause in self.found if cause not in self.planted]
        for cause in self.planted:
            yield cause, cause if cause in self.found else extra.pop() if extra else NOTHING
        yield from ((NOTHING, cause) for cause in extra)
        if not self.planted and not self.found:
            yield NOTHING, NOTHING


def run_trial(seed, number, is_healthy):
    words = draw_job(seed, number, is_healthy)
    with tempfile.TemporaryDirectory() as path:
        job = simulate_into(Path(path, "job"), words)
        findings = Program(Path(path)).run("diagnose", job, "--jobs", 1).rows("Diagnosis")
    found, gains = defaultdict(set), Counter()
    for finding in findings:
        found[finding["cause"]] |= set(map(int, finding["ranks"].split(",")))
        gains[finding["cause"]] += finding["gain_us"]
    faults = job.truth["faults"]
    errors = [abs(gains[fault["cause"]] - fault["gain_us"]) / job.truth["step_us"] for fault in faults
              if fault["cause"] in found]
    return Trial(words, {fault["cause"]: set(fault["ranks"]) for fault in faults}, dict(found), errors)


def print_matrix(trials):
    counts = Counter(pair for trial in trials for pair in trial.confusions())
    names = CAUSES + [NOTHING]
    print(f"{'planted / found':<20}" + "".join(f"{number:>5}" for number in range(1, len(names) + 1)) + "  ranks right")
    for number, planted in enumerate(names, 1):
        exact = sum(trial.found.get(planted) == trial.planted[planted] for trial in trials if planted in trial.planted)
        print(f"{number} {planted:<18}" + "".join(f"{counts[planted, found] or '.':>5}" for found in names) +
              (f"{exact:>13}" if planted != NOTHING else ""))


def print_figures(faulty, healthy):
    """Returns whether all targets are met."""
    right = sum(trial.is_right for trial in faulty)
    alarms = sum(bool(trial.found) for trial in healthy)
    errors = sorted(error for trial in faulty for error in trial.gain_errors) or [1]
    print(f"\nCause and ranks right, with no extra finding: {right} of {len(faulty)} jobs "
          f"({right / len(faulty):.1%}; target 95%)")
    print(f"Healthy jobs with a finding: {alarms} of {len(healthy)} (target 0)")
    print(f"Error of the gain, as a share of the step: median {statistics.median(errors):.2%} (target 3%), "
          f"90th percentile {errors[len(errors) * 9 // 10]:.2%}, worst {errors[-1]:.2%}")
    return right >= 0.95 * len(faulty) and not alarms and statistics.median(errors) <= 0.03


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faulty", type=int, default=240, help="jobs with faults")
    parser.add_argument("--healthy", type=int, default=60, help="jobs without")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1, help="trials at once")
    parser.add_argument("--verbose", action="store_true", help="print each miss, with the simulator's flags")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        faulty = list(pool.map(lambda number: run_trial(options.seed, number, False), range(max(options.faulty, 1))))
        healthy = list(pool.map(lambda number: run_trial(options.seed, number, True), range(options.healthy)))
    for trial in faulty + healthy:
        if options.verbose and not trial.is_right:
            print(" ".join(trial.words), f"\n    planted {trial.planted}\n    found   {trial.found}")
    print_matrix(faulty + healthy)
    return 0 if print_figures(faulty, healthy) else 1


if __name__ == "__main__":
    sys.exit(main())
