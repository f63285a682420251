"""The interpreter accepts code that the compiler rejects, so the kernels are also compiled."""

import os
import subprocess
import sys
from pathlib import Path

# The limit per program on compute capabilities 8.6 and 8.9, the lowest among supported GPUs.
MAX_SHARED_BYTES = 99 * 1024


def test_every_kernel_compiles_for_sm_90_within_the_shared_memory_limit():
    directory = Path(__file__).parent
    environment = os.environ | {
        "TRITON_INTERPRET": "0",
        "PYTHONPATH": os.pathsep.join([str(directory.parent), *sys.path]),
    }
    command = [sys.executable, directory / "compile_kernels.py", "90"]
    output = subprocess.check_output(command, env=environment, text=True)
    names, shared_bytes = zip(*map(str.split, output.splitlines()), strict=True)
    assert len(set(names)) == 8
    assert max(map(int, shared_bytes)) <= MAX_SHARED_BYTES
