"""The compact network: the one definition, from which the ONNX file is exported."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.models.compact.inputs import FLOW_STEPS_PER_PIXEL
from trainer.models.compact.steps import CLASSES

_LAGS = (1, 2, 3, 5, 8, 12, 18, 28)
_DILATIONS = (1, 2, 4, 8, 16, 32, 3, 1)
_SWEEP_REACHES = (6, 24)
_WIDTH = 96
_DISTANCE_FEATURES = 4 * len(_LAGS)


def _frames_at(features: Tensor, offset: int) -> Tensor:
    """Frame t + `offset` in place of frame t, repeating the first or last."""
    count = features.shape[1]
    return features.index_select(1, (torch.arange(count, device=features.device) + offset).clamp(0, count - 1))


def _distances(vectors: Tensor, floor: float) -> Tensor:
    """Log squared distances around each frame at several lags: back, ahead, across, and off the straight line.

    A dissolve runs straight from one picture to another, where motion does not. A flash returns to where it began.
    """
    with torch.autocast(vectors.device.type, enabled=False):  # small differences of large sums
        vectors = vectors.float()
        vectors = vectors - vectors.mean(1, keepdim=True)
        count, device = vectors.shape[1], vectors.device
        products = (vectors @ vectors.transpose(1, 2)).flatten(1)
        here, lags = torch.arange(count, device=device)[:, None], torch.tensor(_LAGS, device=device)
        before, after = (here - lags).clamp(min=0), (here + lags).clamp(max=count - 1)

        def between(a: Tensor, b: Tensor) -> Tensor:
            return products[:, a * count + a] + products[:, b * count + b] - 2 * products[:, a * count + b]

        back, ahead, across = between(before, here), between(here, after), between(before, after)
        logs = [(d.clamp(min=0) + floor).log() for d in (back, ahead, across, 2 * back + 2 * ahead - across)]
        return torch.cat([*logs[:3], logs[3] - logs[2]], -1)


def _unit(features: Tensor, floor: float = 1e-3) -> Tensor:
    features = features.flatten(2)
    return features * (features.square().sum(-1, keepdim=True) + floor).rsqrt()


def _edges_by_region(small: Tensor) -> Tensor:
    """The gradients in each cell of a 3 x 3 grid over 18 x 32 pictures: (batch, regions, frames, values)."""
    inner = small[..., 1:31]
    gradients = torch.stack([inner - small[..., :30], inner - torch.cat([inner[:, :, :1], inner[:, :, :-1]], 2)], 2)
    return gradients.unflatten(4, (3, 10)).unflatten(3, (3, 6)).permute(0, 3, 5, 1, 2, 4, 6).flatten(4).flatten(1, 2)


def _swept(cells: Tensor, reach: int) -> Tensor:
    """Averages each cell over time, then takes the least cell: high only where something passed over all of them."""
    averaged = functional.avg_pool1d(cells.flatten(2).transpose(1, 2), 2 * reach + 1, 1, reach)
    return averaged.transpose(1, 2).unflatten(2, (-1, cells.shape[-1])).amin(2)


class _Stage(nn.Module):
    """Halves the picture. With a `reach` it also sees how its input changes over that many frames either way."""

    def __init__(self, inputs: int, outputs: int, kernel: int, reach: int = 0) -> None:
        super().__init__()
        self._reach = reach
        self.convolution = nn.Conv2d(inputs * (2 if reach else 1), outputs, kernel, 2, (kernel - 1) // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        """Takes and returns (batch, frames, height, width, channels), the layout that a CPU convolves fastest."""
        if self._reach:
            change = _frames_at(features, self._reach - 1) - _frames_at(features, -self._reach)
            features = torch.cat([features, change], -1)
        halved = self.norm(self.convolution(features.flatten(0, 1).permute(0, 3, 1, 2))).relu_()
        output: Tensor = halved.permute(0, 2, 3, 1).unflatten(0, features.shape[:2])
        return output


class Network(nn.Module):
    """Takes batches of `network_inputs`, and returns logits of shape (batch, frames, classes)."""

    def __init__(self, flow: bool) -> None:
        super().__init__()
        # Colour and flow are channels of the one first layer. Each luma channel enters as four of half the size.
        self.fuse = _Stage(4 * (5 if flow else 4) + (6 if flow else 4), 32, kernel=2)
        self.middle = _Stage(32, 48, kernel=3, reach=1)
        self.top = _Stage(48, 64, kernel=3, reach=4)
        self.embed = nn.Linear(48, 8)
        features = 2 * 64 + 48 + 8 * len(_SWEEP_REACHES) + 6 * _DISTANCE_FEATURES + 4
        self.enter = nn.Sequential(nn.BatchNorm1d(features), nn.Conv1d(features, _WIDTH, 1))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(_WIDTH, _WIDTH, 3, padding=dilation, dilation=dilation, bias=False),
                nn.BatchNorm1d(_WIDTH),
                nn.ReLU(),
                nn.Conv1d(_WIDTH, _WIDTH, 1),
            )
            for dilation in _DILATIONS
        )
        self.classify = nn.Conv1d(_WIDTH, len(CLASSES), 1)
        assert self.classify.bias is not None
        self.classify.bias.data[0] = 4  # most steps are no transition

    def forward(self, luma: Tensor, chroma: Tensor, warped: Tensor | None = None, flow: Tensor | None = None) -> Tensor:
        if len(luma) == 1 or luma.is_cuda:
            channels, fixed_features = self._describe(luma, chroma, warped, flow)
        else:  # a row at a time stays in a CPU's cache
            given = [part.split(1) for part in (luma, chroma, warped, flow) if part is not None]
            rows = (self._describe(*row) for row in zip(*given))
            channels, fixed_features = (torch.cat(parts) for parts in zip(*rows))
        middle = self.middle(self.fuse(channels))
        top = self.top(middle)
        layout = self.embed(middle)
        content = middle.mean((2, 3))
        learnt = [top.mean((2, 3)), top.amax((2, 3)), content, *(_distances(_unit(x), 1e-3) for x in (layout, content))]
        learnt += [_swept(middle[..., :8], reach) for reach in _SWEEP_REACHES]
        steps = self.enter(torch.cat([*learnt, fixed_features], -1).transpose(1, 2))
        for block in self.blocks:
            steps = steps + block(steps)
        logits: Tensor = self.classify(steps.relu()).transpose(1, 2)
        return logits

    @staticmethod
    def _describe(
        luma: Tensor, chroma: Tensor, warped: Tensor | None = None, flow: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The first layer's channels, and per-frame measurements that need no learning."""

        def quarters(plane: Tensor) -> Tensor:
            return functional.pixel_unshuffle(plane.flatten(0, 1)[:, None].float(), 2).unflatten(0, plane.shape[:2])

        levels = quarters(luma)
        mean = levels.mean((2, 3, 4), keepdim=True)
        centred = levels - mean
        spread = centred.abs().mean((2, 3, 4), keepdim=True) + 3
        # Contrast is evened out, so that a dim shot and a flash look like any other.
        picture = centred / spread
        change = functional.softsign(3 * (picture - _frames_at(picture, -1)))
        colour = (chroma.float() - 128) / 16
        channels = [picture, change, change.abs(), functional.softsign((levels - _frames_at(levels, -1)) / 6)]
        channels += [colour, functional.softsign(4 * (colour - _frames_at(colour, -1)))]
        if warped is not None and flow is not None:
            unexplained = picture - (quarters(warped) - _frames_at(mean, -1)) / _frames_at(spread, -1)
            channels += [
                functional.softsign(3 * unexplained.abs()),
                functional.softsign(flow.float() / FLOW_STEPS_PER_PIXEL),
            ]

        small = levels.mean(2)
        edges = _edges_by_region(small)
        summary = [mean.flatten(2) / 64, (mean.flatten(2) - 12).clamp(min=1).log(), spread.flatten(2).log()]
        summary.append((edges.square().mean((1, 3))[..., None] + 0.1).log())
        # A transition changes every region, where a hand or a caption leaves some as they were.
        regional = _distances(_unit(edges.flatten(0, 1), 20), 3e-4).unflatten(0, edges.shape[:2])
        distances = [_distances(small.flatten(2) / 24, 0.05), regional.amin(1), regional.mean(1), regional.amax(1)]
        return torch.cat(channels, 2).permute(0, 1, 3, 4, 2).contiguous(), torch.cat([*summary, *distances], -1)
