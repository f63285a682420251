"""Time this package beside its peers: python benchmarks/speed.py [SECTION ...]

Needs Linux and the `bench` extra. Each section runs in a new process that is pinned to one
core (two for "two_cores"), takes its calls in turn, and prints medians.
"""

import argparse
import os
import subprocess
import sys

MODULES = {
    "speed_networks": "evosax others kernel optimizers start predict growth memory grid",
    "speed_images": "frfe pipeline multiscale loading",
    "speed_parallel": "two_cores study",
}
SECTIONS = {section: module for module, names in MODULES.items() for section in names.split()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
    parser.add_argument("--seed", type=int, default=0, help="the first of the random shapes' seeds")
    options, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # they would slow the peers' BLAS
        os.environ.pop(name, None)
    for section in options.sections:
        os.sched_setaffinity(0, cores[-2:] if section == "two_cores" else cores[-1:])
        code = f"from {SECTIONS[section]} import measure_{section} as measure; "
        code += f"import timing; timing.print_blas(); measure({options.seed})"
        subprocess.run([sys.executable, "-c", code], cwd=os.path.dirname(__file__), check=True)


if __name__ == "__main__":
    main()
