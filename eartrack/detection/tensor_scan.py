"""A whole scan as tensor operations of fixed shapes, so that it can stay on a GPU."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from eartrack.detection.ear_outputs import rectify, regress
from eartrack.detection.pyramid import Pyramid
from eartrack.detection.windows import thinned
from eartrack.imaging.octaves import octave_for
from eartrack.networks.layers import MID_GREY
from eartrack.networks.torch_backend.window_network import WindowNetwork


class Verdicts(NamedTuple):
    windows: Tensor
    """(picture, window, term): centre x, centre y, width, height, left score and right score."""
    hits: Tensor
    """The most windows that L found positive in any one picture."""


class TensorScan:
    """`Ensemble.scan` and then `confirm_best`, on L's best `capacity` windows in each picture.

    A picture's octaves (itself and its halvings) lie on one atlas, so that a single call can cut
    out windows of every size.

    A call neither reads from the host nor waits for the device, so a CUDA graph can record it.
    """

    def __init__(
        self,
        networks: list[WindowNetwork],
        pyramid: Pyramid,
        size: tuple[int, int],
        capacity: int,
        support: int | None,
    ) -> None:
        """`networks` are L, M and S, folded; `size` is the pictures' height and width."""
        self._networks, self._pyramid, self._support = networks, pyramid, support
        self._capacity = min(capacity, len(pyramid.cells))
        self._sizes = [size]
        while max(self._sizes[-1]) > 1:
            self._sizes.append((max(self._sizes[-1][0] // 2, 1), max(self._sizes[-1][1] // 2, 1)))
        # The octaves lie one under another, with a line of grey between them.
        self._tops = [sum(rows + 1 for rows, _ in self._sizes[:n]) for n in range(len(self._sizes))]

        device = networks[0].head.weight.device
        self._cells = torch.tensor(pyramid.cells, device=device)
        self._boxes = torch.tensor(pyramid.boxes, dtype=torch.float32, device=device)
        places = [(*shape, top) for shape, top in zip(self._sizes, self._tops, strict=True)]
        self._places = torch.tensor(places, dtype=torch.float32, device=device)

    def __call__(self, pictures: Tensor) -> Verdicts:
        """From BGR bytes (picture, height, width, 3)."""
        large, *others = self._networks
        atlas, canvas = self._paint(pictures)
        outputs = large.on_centred(canvas).flatten(1, 2).index_select(1, self._cells).float()
        strengths = rectify(large.config, outputs.flatten(0, 1)).sum(dim=1).view(len(pictures), -1)
        best = strengths.topk(self._capacity, sorted=False).indices
        outputs = outputs.take_along_dim(best[..., None], dim=1).flatten(0, 1)
        boxes = regress(large.config, outputs, self._boxes.index_select(0, best.flatten()))
        scores = rectify(large.config, outputs).view(*best.shape, -1)
        scores = thinned(boxes.view(*best.shape, -1), scores, self._support).flatten(0, 1)
        for network in others:
            outputs = network.on_centred(self._windows(atlas, boxes, network))[:, 0, 0].float()
            boxes = regress(network.config, outputs, boxes)
            scores = scores * rectify(network.config, outputs)
        windows = torch.hstack([boxes, scores]).view(len(pictures), self._capacity, -1)
        return Verdicts(windows, (strengths > 0).sum(dim=1).max())

    def _paint(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """All octaves on one atlas, and all levels on one canvas, with zero for mid-grey."""
        count, height, width, _ = pictures.shape
        # Single precision, since half can't address the pixels of a large picture.
        octaves = [pictures.permute(0, 3, 1, 2).float() - MID_GREY]
        for size in self._sizes[1:]:
            octaves.append(functional.interpolate(octaves[-1], size, mode="bilinear"))
        atlas = octaves[0].new_zeros((count, 3, self._tops[-1] + 1, width))
        for octave, top in zip(octaves, self._tops, strict=True):
            atlas[..., top : top + octave.shape[2], : octave.shape[3]] = octave

        precision = self._networks[0].head.weight.dtype
        canvas = atlas.new_zeros((count, *self._pyramid.shape, 3), dtype=precision)
        canvas = canvas.permute(0, 3, 1, 2)
        for rows, columns in self._pyramid.levels:
            size = rows.stop - rows.start, columns.stop - columns.start
            octave = octaves[octave_for(min(height / size[0], width / size[1]))]
            canvas[..., rows, columns] = functional.interpolate(octave, size, mode="bilinear")
        return atlas, canvas

    def _windows(self, atlas: Tensor, boxes: Tensor, network: WindowNetwork) -> Tensor:
        side, (height, width) = network.config.window, self._sizes[0]
        steps = boxes[:, 2:].amax(dim=1) / network.config.object_px
        # NaN, which the caller looks for afterwards, must not become an index meanwhile.
        depths = steps.log2().nan_to_num().clamp(0, len(self._sizes) - 1).long()
        rows, columns, tops = self._places.index_select(0, depths).T[..., None]
        offsets = steps[:, None] * (torch.arange(side, device=atlas.device) - (side - 1) / 2)
        # Beyond an octave's edge, a read stops at the grey line beside it.
        x = ((boxes[:, :1] + offsets) * columns / width).minimum(columns + 0.5)
        y = ((boxes[:, 1:2] + offsets) * rows / height).minimum(rows + 0.5).clamp(min=-0.5) + tops
        across, down = 2 * x[:, None] / width - 1, 2 * y[..., None] / atlas.shape[2] - 1
        grid = torch.stack([part.expand(-1, side, side) for part in (across, down)], dim=3)
        strips = functional.grid_sample(
            atlas, grid.view(len(atlas), -1, side, 2), align_corners=False
        )
        return strips.permute(0, 2, 3, 1).reshape(-1, side, side, 3).permute(0, 3, 1, 2)
