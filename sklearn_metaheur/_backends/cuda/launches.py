"""The choice of kernels for one network, their buffers' sizes and their launches."""

from typing import Any, Literal, NamedTuple

import torch
import triton
import triton.language as tl
from triton import cdiv

from ..loss import NetworkSpec
from . import runtime
from .gradient_kernel import compute_layerwise_losses
from .loss_kernel import MAX_GROUP_SIZE, compute_fused_losses, sum_partial_losses
from .packing import DeviceTables
from .parameters import PaddedLayout, pad_parameters, sum_partial_gradients

#: What is computed besides the losses.
Mode = Literal["losses", "gradients", "outputs"]

_FUSED_TILE_ROWS = 128
_LAYERWISE_TILE_ROWS = 64
# Prefetching the next candidate's weights fits in shared memory for small networks only.
_PIPELINED_OPTIONS = {"num_warps": 4, "num_stages": 2}
_UNPIPELINED_OPTIONS = {"num_warps": 8, "num_stages": 1}
_LAYERWISE_OPTIONS = {"num_warps": 4, "num_stages": 1}
# Candidates share a program only as long as this many programs remain to fill the device.
_MIN_PROGRAM_COUNT = 1024
# A gradient is summed over at most this many parts of the rows, whatever the device is.
_MAX_PART_COUNT = 256
# Networks with several wide layers use the layerwise kernel beyond this factor.
_MAX_RECOMPUTATION_FACTOR = 4
_GRADIENT_BLOCK = 64
_COPY_BLOCK = 512


class DeviceBuffers[T](NamedTuple):
    """Tensors with one row per candidate, or the number of 32-bit words in such a row."""

    #: A candidate's genes, its layer widths, and the start and size of the rows that it omits.
    records: T
    parameters: T
    split_weights: T
    split_scales: T
    partial_losses: T
    partial_gradients: T
    scratch: T
    outputs: T


class HostBuffers(NamedTuple):
    """Pinned tensors with one row per candidate, which the last kernels write directly."""

    records: torch.Tensor
    losses: torch.Tensor
    #: The gradients or the outputs.
    results: torch.Tensor


class LaunchPlan:
    """Everything that determines a candidate's result. None of it depends on the batch."""

    def __init__(self, tables: DeviceTables, network: NetworkSpec, mode: Mode) -> None:
        layout = network.layout
        padded = PaddedLayout(layout)
        row_count = len(tables.weights)
        self.tables = tables
        self.network = network
        self.padded_layout = padded
        self._mode = mode
        self._is_fused = (
            mode != "gradients"
            and padded.compute_recomputation_factor() <= _MAX_RECOMPUTATION_FACTOR
        )
        gradient_size = padded.parameter_count if mode == "gradients" else 0
        output_size = row_count * layout.sizes[-1] if mode == "outputs" else 0
        scratch_size = 0
        part_count = cdiv(row_count, _FUSED_TILE_ROWS)
        if not self._is_fused:
            scratch_size = _LAYERWISE_TILE_ROWS * sum(padded.sizes[1:])
            part_count = min(
                cdiv(row_count, _LAYERWISE_TILE_ROWS),
                cdiv(runtime.WORKSPACE_BYTES, 4 * (scratch_size + gradient_size)),
                _MAX_PART_COUNT,
            )
        uses_split = self._is_fused and tables.allows_split
        self.result_size = layout.gene_count if mode == "gradients" else output_size
        self.buffer_sizes = DeviceBuffers(
            records=layout.gene_count + len(layout.sizes) + 2,
            parameters=padded.parameter_count,
            split_weights=padded.first_layer_weight_count if uses_split else 0,
            split_scales=1,
            partial_losses=part_count,
            partial_gradients=part_count * gradient_size,
            scratch=part_count * scratch_size,
            outputs=output_size,
        )

    def launch(
        self,
        buffers: DeviceBuffers[torch.Tensor],
        host: HostBuffers,
        index: torch.Tensor,
        count: int,
        start_row: int,
        stop_row: int,
    ) -> None:
        """Enqueue the evaluation of `count` records. `index` is from `PaddedLayout.build_index`."""
        sizes = self.buffer_sizes
        layout = self.network.layout
        _copy_rows(buffers.records, host.records, count)
        records = buffers.records, index, sizes.records, layout.gene_count, sizes.parameters
        pad_parameters[(count,)](
            buffers.parameters,
            buffers.split_weights,
            buffers.split_scales,
            *records,
            sizes.split_weights,
            BLOCK=4096,
            num_warps=16,
            enable_fp_fusion=True,
        )
        launch_loss_kernel = self._launch_fused if self._is_fused else self._launch_layerwise
        part_count = launch_loss_kernel(
            buffers, count, self._get_arguments(buffers, start_row, stop_row)
        )
        sum_partial_losses[(count,)](
            host.losses, buffers.partial_losses, part_count, BLOCK=1024, enable_fp_fusion=True
        )
        if self._mode == "gradients":
            sum_partial_gradients[cdiv(sizes.parameters, _GRADIENT_BLOCK), count](
                host.results,
                buffers.partial_gradients,
                *records,
                part_count,
                PARTS=64,
                BLOCK=_GRADIENT_BLOCK,
                enable_fp_fusion=True,
            )
        elif self._mode == "outputs":
            _copy_rows(host.results, buffers.outputs, count)

    def _get_arguments(
        self, buffers: DeviceBuffers[torch.Tensor], start_row: int, stop_row: int
    ) -> dict[str, Any]:
        """Return the arguments that both loss kernels take."""
        return {
            "partial_losses": buffers.partial_losses,
            "out": buffers.outputs if self._mode == "outputs" else None,
            "data": (self.tables.features, self.tables.targets, self.tables.weights),
            "parameters": buffers.parameters,
            "start_row": start_row,
            "stop_row": stop_row,
            "output_count": self.network.layout.sizes[-1],
            "block_counts": self.padded_layout.block_counts,
            "BLOCKS": self.padded_layout.blocks,
            "ACTIVATION": self.network.activation,
            "OUTPUT": self.network.head.activation,
            "LOSS": self.network.head.loss,
            "enable_fp_fusion": True,
        }

    def _launch_fused(
        self, buffers: DeviceBuffers[torch.Tensor], count: int, arguments: dict[str, Any]
    ) -> int:
        """Return the number of partial losses per candidate."""
        padded = self.padded_layout
        part_count = cdiv(arguments["stop_row"] - arguments["start_row"], _FUSED_TILE_ROWS)
        group_size = min(cdiv(count * part_count, _MIN_PROGRAM_COUNT), MAX_GROUP_SIZE.value)
        has_one_output = arguments["output_count"] == 1
        is_pipelined = (
            self.tables.allows_split and has_one_output and padded.block_counts == (1, 1, 1)
        )
        compute_fused_losses[part_count, cdiv(count, group_size)](
            split_weights=buffers.split_weights,
            split_scales=buffers.split_scales,
            candidate_count=count,
            group_size=group_size,
            ROWS=_FUSED_TILE_ROWS,
            OUTPUT_BLOCK=1 if has_one_output else padded.blocks[-1],
            USES_SPLIT=self.tables.allows_split,
            **arguments,
            **(_PIPELINED_OPTIONS if is_pipelined else _UNPIPELINED_OPTIONS),
        )
        return part_count

    def _launch_layerwise(
        self, buffers: DeviceBuffers[torch.Tensor], count: int, arguments: dict[str, Any]
    ) -> int:
        """Return the number of partial losses per candidate."""
        part_count = self.buffer_sizes.partial_losses
        compute_layerwise_losses[part_count, count](
            partial_gradients=buffers.partial_gradients if self._mode == "gradients" else None,
            scratch=buffers.scratch,
            gaps=buffers.records[:, -2:],
            gap_stride=self.buffer_sizes.records,
            scratch_size=sum(self.padded_layout.sizes[1:]),
            ROWS=_LAYERWISE_TILE_ROWS,
            **arguments,
            **_LAYERWISE_OPTIONS,
        )
        return part_count


def _copy_rows(target: torch.Tensor, source: torch.Tensor, row_count: int) -> None:
    """Copy between pinned and device memory with a kernel.

    `Tensor.copy_` would tie the pinned memory to the stream on which all threads capture graphs.
    """
    size = row_count * source.shape[1]
    _copy_kernel[(cdiv(size, _COPY_BLOCK),)](
        target, source, size, BLOCK=_COPY_BLOCK, enable_fp_fusion=True
    )


@triton.jit(do_not_specialize=["size"])
def _copy_kernel(
    target: tl.tensor, source: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr
) -> None:
    offsets = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + offsets, tl.load(source + offsets, offsets < size), offsets < size)
