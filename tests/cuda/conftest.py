"""These tests run the kernels on a GPU if there is one, and in Triton's interpreter otherwise."""

import os

import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
