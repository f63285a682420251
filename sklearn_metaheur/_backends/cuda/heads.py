"""Device code for the output heads, which read the last layer one block of outputs at a time.

`OUTPUT` and `LOSS` are the fields of a `Head`. The state of a tile of rows is, with
e = exp(z - max z): max z, Σe, Σe² and the target's z for softmax; Σ loss for the other heads.
"""

import triton
import triton.language as tl

from .layers import compute_logistic, load_columns


@triton.jit
def create_head_state(ROWS: tl.constexpr) -> tl.tuple:
    """Return the state before the first block."""
    zeros = tl.zeros((ROWS,), tl.float32)
    return zeros - float("inf"), zeros, zeros, zeros


@triton.jit
def load_targets(
    targets: tl.tensor,
    rows: tl.tensor,
    outputs: tl.tensor,
    output_count: tl.tensor,
    OUTPUT: tl.constexpr,
) -> tl.tensor:
    """Return the targets as (row, output). Class indices become one-hot rows."""
    if OUTPUT == "softmax":
        values = (tl.load(targets + rows)[:, None] == outputs[None, :]).to(tl.float32)
    else:
        values = load_columns(targets, output_count, rows, tl.minimum(outputs, output_count - 1))
    return values


@triton.jit
def _compute_element_losses(
    z: tl.tensor,
    targets: tl.tensor,
    output_count: tl.tensor,
    OUTPUT: tl.constexpr,
    LOSS: tl.constexpr,
) -> tl.tuple:
    """Return each output's term of the loss, and its derivative."""
    if OUTPUT == "identity":
        errors = z - targets
        if LOSS == "absolute_error":
            losses = tl.abs(errors) / output_count
            slopes = tl.where(errors < 0, -1.0, 1.0) / output_count
        else:
            slopes = errors / output_count
            losses = 0.5 * errors * slopes
    elif LOSS == "log_loss":
        signs = 1 - 2 * targets
        margins = z * signs
        losses = tl.maximum(margins, 0.0) + tl.log(1 + tl.exp(-tl.abs(margins)))
        slopes = compute_logistic(margins) * signs
    else:
        probabilities = compute_logistic(z)
        errors = probabilities - targets
        losses = errors * errors
        slopes = 2 * errors * probabilities * (1 - probabilities)
    return losses, slopes


@triton.jit
def update_head_state(
    state: tl.tuple,
    z: tl.tensor,
    targets: tl.tensor,
    outputs: tl.tensor,
    output_count: tl.tensor,
    OUTPUT: tl.constexpr,
    LOSS: tl.constexpr,
) -> tl.tuple:
    """Add the block `outputs`, whose weighted sums are `z`."""
    peak, total, squares, target_z = state
    is_output = outputs[None, :] < output_count
    if OUTPUT == "softmax":
        z = tl.where(is_output, z, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(z, 1))
        factor = tl.exp(peak - new_peak)
        powers = tl.exp(z - new_peak[:, None])
        peak = new_peak
        total = total * factor + tl.sum(powers, 1)
        squares = squares * factor * factor + tl.sum(powers * powers, 1)
        target_z += tl.sum(tl.where(targets > 0, z, 0.0), 1)
    else:
        losses, _ = _compute_element_losses(z, targets, output_count, OUTPUT, LOSS)
        total += tl.sum(tl.where(is_output, losses, 0.0), 1)
    return peak, total, squares, target_z


@triton.jit
def compute_row_losses(state: tl.tuple, OUTPUT: tl.constexpr, LOSS: tl.constexpr) -> tl.tensor:
    """Return each row's loss, from the state after the last block."""
    peak, total, squares, target_z = state
    if OUTPUT != "softmax":
        losses = total
    elif LOSS == "log_loss":
        losses = tl.log(total) + (peak - target_z)
    else:  # Σp² - 2·p_target + 1
        losses = (squares / total - 2 * tl.exp(target_z - peak)) / total + 1
        losses = tl.maximum(losses, 0.0, tl.PropagateNan.ALL)
    return losses


@triton.jit
def compute_output_slopes(
    state: tl.tuple,
    z: tl.tensor,
    targets: tl.tensor,
    output_count: tl.tensor,
    OUTPUT: tl.constexpr,
    LOSS: tl.constexpr,
) -> tl.tensor:
    """Return ∂loss/∂z for one block, from the state after the last block."""
    peak, total, squares, target_z = state
    if OUTPUT == "softmax":
        probabilities = tl.exp(z - peak[:, None]) / total[:, None]
        slopes = probabilities - targets
        if LOSS != "log_loss":
            mean_errors = (squares / total - tl.exp(target_z - peak)) / total
            slopes = 2 * probabilities * (slopes - mean_errors[:, None])
    else:
        _, slopes = _compute_element_losses(z, targets, output_count, OUTPUT, LOSS)
    return slopes


@triton.jit
def store_outputs(
    out: tl.tensor,
    z: tl.tensor,
    candidate: tl.tensor,
    rows: tl.tensor,
    outputs: tl.tensor,
    row_count: tl.tensor,
    output_count: tl.tensor,
) -> None:
    """Write a block to `out`, which is indexed by (candidate, row, output)."""
    offsets = (candidate.to(tl.int64) * row_count + rows[:, None]) * output_count + outputs[None, :]
    tl.store(out + offsets, z, (rows[:, None] < row_count) & (outputs[None, :] < output_count))
