"""The training loss: cross-entropy for the widths, and an error of lengths for the layout."""

import torch
from torch.nn import functional as F


def _dilated(masks, reach):
    for axis in range(1, masks.ndim):
        for _ in range(reach):
            before, length = masks.clone(), masks.shape[axis] - 1
            masks.narrow(axis, 0, length).logical_or_(before.narrow(axis, 1, length))
            masks.narrow(axis, 1, length).logical_or_(before.narrow(axis, 0, length))
    return masks


def line_loss(logits, truth, width, trust, layout=1.0):
    """One value for each pair of crops. `logits` and `truth` hold the mask and the centre line.

    Like the skeleton loss, the layout term charges by the length of line that is missed or made
    up, whatever its width. It skips the pixels near an edge, so it cannot bias the widths.
    """

    def total(planes):
        return planes.reshape(len(width), -1).sum(1)

    mask, centre = truth[:, 0], truth[:, 1]
    far = (~_dilated(mask >= 0.5, 2)).float()
    weight = 1 - far * (1 - trust.repeat_interleave(2).reshape(-1, *[1] * (mask.ndim - 1)))
    entropy = F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    area = 2 * mask[0].numel()
    thinness = (3 / width).sqrt()
    entropy = (total(entropy[:, 0] * weight) * thinness + total(entropy[:, 1] * weight) / 2) / area

    chance = torch.sigmoid(logits[:, 0])
    axis = (centre > 0.85) * (mask > 0.5).float()
    length, found = total(axis), total(chance * axis)
    invented = total(chance * far * weight) / width.clamp(max=6) * 1.3
    return 3 * entropy + layout * 0.6 * (length - found + invented) / (
        length + found + invented + 40
    )
