"""The buffers in which a batch of candidates is evaluated."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from triton import cdiv, next_power_of_2

from ..._utils.types import Array
from . import runtime
from .launches import DeviceBuffers, HostBuffers, LaunchPlan

_MAX_GRID_SIZE = 2**16 - 1


class Workspace:
    """Evaluates up to `capacity` candidates at a time, at addresses that graphs can reuse."""

    def __init__(self, plan: LaunchPlan, candidate_count: int) -> None:
        sizes = plan.buffer_sizes
        layout = plan.network.layout
        device = plan.tables.weights.device
        self._layout = layout
        self.max_capacity = min(
            cdiv(runtime.WORKSPACE_BYTES, 4 * sum(sizes)),
            cdiv(runtime.TRANSFER_BYTES, 4 * (sizes.records + plan.result_size)),
            _MAX_GRID_SIZE,
        )
        self.capacity = min(self.max_capacity, next_power_of_2(max(candidate_count, 4)))
        with runtime.report_memory_errors(
            4 * self.capacity * sum(sizes) + 16 * sizes.parameters,
            f"A network with layers {layout.sizes}",
            "Lower hidden_layer_sizes, or use device='cpu'.",
        ):
            allocate = partial(torch.empty, dtype=torch.float32, device=device)
            buffers = DeviceBuffers(*(allocate(self.capacity, max(size, 1)) for size in sizes))
            index = runtime.upload_array(plan.padded_layout.build_index(), device)
        buffers = buffers._replace(
            records=buffers.records.view(torch.int32),
            split_weights=buffers.split_weights.view(torch.float16),
        )
        host = HostBuffers(
            records=runtime.allocate_pinned((self.capacity, sizes.records), torch.int32),
            losses=runtime.allocate_pinned((self.capacity,), torch.float64),
            results=runtime.allocate_pinned((self.capacity, plan.result_size), torch.float32),
        )
        records = host.records.numpy()
        self._genes = records[:, : layout.gene_count].view(np.float32)
        self._widths = records[:, layout.gene_count : -2]
        self._gaps = records[:, -2:]
        self._losses = host.losses.numpy()
        self._results = host.results.numpy()
        self._widths[:] = layout.sizes
        self._gaps[:] = 0
        self._results[:] = 0  # No kernel writes the gradient of a width gene.
        self._launcher = runtime.GraphLauncher(partial(plan.launch, buffers, host, index), device)

    def iter_batches(self, candidate_count: int) -> Iterator[slice]:
        """Divide a population into batches that fit the buffers."""
        return runtime.iter_chunks(candidate_count, 1, self.capacity)

    def evaluate(
        self, batch: Array, start_row: int, stop_row: int, gaps: Array | None = None
    ) -> tuple[Array, Array]:
        """Return views of the losses, and of the flat gradients or outputs.

        `gaps` holds the start and the size of the rows that each candidate omits.
        """
        count = len(batch)
        self._genes[:count] = batch
        if self._layout.searches_widths:
            self._widths[:count] = self._layout.compute_widths(batch)
        if gaps is not None:
            self._gaps[:count] = gaps
        self._launcher.run(count, start_row, stop_row)
        return self._losses[:count], self._results[:count]
