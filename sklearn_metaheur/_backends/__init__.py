"""The loss, gradient and entropy kernels of each device."""
