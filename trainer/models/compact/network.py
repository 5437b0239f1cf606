"""The compact network: the one definition, from which the ONNX file is exported."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.detect.scores import CLASSES
from trainer.models.compact.inputs import FLOW_STEPS_PER_PIXEL
from trainer.models.compact.settings import ModelCard
from trainer.models.compact.shifts import LAGS as SHIFT_LAGS

_LAGS = (1, 2, 3, 5, 8, 12, 18, 28)
_SWEEP_REACHES = (6, 24)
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
    """The gradients in each cell of a 3 x 3 grid over the pictures: (batch, regions, frames, values)."""
    height, width = small.shape[-2] // 3 * 3, (small.shape[-1] - 1) // 3 * 3
    inner, to_left = small[..., :height, 1 : width + 1], small[..., :height, :width]
    gradients = torch.stack([inner - to_left, inner - torch.cat([inner[:, :, :1], inner[:, :, :-1]], 2)], 2)
    return gradients.unflatten(4, (3, -1)).unflatten(3, (3, -1)).permute(0, 3, 5, 1, 2, 4, 6).flatten(4).flatten(1, 2)


def _cell_means(planes: Tensor, cell_height: int, cell_width: int) -> Tensor:
    """Averages whole cells, as `avg_pool2d` does at several times the cost."""
    height, width = planes.shape[-2] // cell_height * cell_height, planes.shape[-1] // cell_width * cell_width
    bands = planes[..., :height, :width].unflatten(-2, (-1, cell_height)).mean(-2)
    if cell_width == 2:
        return (bands[..., ::2] + bands[..., 1::2]) / 2
    return bands.unflatten(-1, (-1, cell_width)).mean(-1)


def _against_neighbours(amounts: Tensor) -> Tensor:
    """From amounts of change (batch, frames, kinds, cells), how they spread and stand out, as logarithms."""
    logs = (amounts + 0.01).log()
    # The largest, since where frames are repeated most neighbours are no change at all.
    before, after = (torch.stack([_frames_at(logs, sign * lag) for lag in (1, 2, 3)]).amax(0) for sign in (-1, 1))
    views = torch.cat([logs, logs - torch.maximum(before, after), logs - torch.minimum(before, after)], 2)
    return torch.cat([views.amin(-1), views.mean(-1), views.amax(-1)], -1)


def _swept(cells: Tensor, reach: int) -> Tensor:
    """Averages each cell over time, then takes the least cell: high only where something passed over all of them."""
    frames = torch.arange(cells.shape[1], device=cells.device)
    band = ((frames[:, None] - frames).abs() <= reach).to(cells.dtype)  # ONNX Runtime pools ten times more slowly
    return (band @ cells.flatten(2)).unflatten(2, (-1, cells.shape[-1])).amin(2) / (2 * reach + 1)


def _shift_features(shifts: Tensor) -> Tensor:
    """From `Shifts` at each lag: the matches, how they stand out, and the camera's speed and its steadiness."""
    shifts = shifts.float().unflatten(2, (-1, 4))
    matches = torch.cat([shifts[..., :2], shifts[..., :2].amax(-1, keepdim=True)], -1)
    logs = (matches.clamp(min=0) + 0.02).log().flatten(2)
    before, after = (torch.stack([_frames_at(logs, sign * lag) for lag in (1, 2, 3)]).amin(0) for sign in (-1, 1))
    pixels = shifts[..., 2:] * (shifts[..., 1:2] > shifts[..., :1])
    speeds = [pixels, pixels - _frames_at(pixels, -1), pixels - _frames_at(pixels, 1)]
    return torch.cat([logs, logs - before, logs - after, *((each.abs() + 1).log().flatten(2) for each in speeds)], -1)


def _by_frame(pictures: Tensor, batch_and_frames: torch.Size) -> Tensor:
    """To (batch, frames, height, width, channels), the layout that a CPU convolves fastest."""
    return pictures.permute(0, 2, 3, 1).unflatten(0, batch_and_frames)


def _as_pictures(features: Tensor) -> Tensor:
    return features.flatten(0, 1).permute(0, 3, 1, 2)


class _Fuse(nn.Module):
    """The first layer, over luma, colour and flow alike. It quarters the picture's sides."""

    def __init__(self, flow: bool, outputs: int) -> None:
        super().__init__()
        # In its weights each luma channel is four of half the size, and those of flow come last.
        is_luma = [True] * 16 + [False] * 4 + ([True] * 4 + [False] * 2 if flow else [])
        self._luma, self._half = ([n for n, each in enumerate(is_luma) if each == wanted] for wanted in (True, False))
        self.convolution = nn.Conv2d(len(is_luma), outputs, 2, 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, full_size: Tensor, half_size: Tensor) -> Tensor:
        """Both are (batch, frames, channels, height, width). Rearranging the weights is cheaper than the pixels."""
        weights = self.convolution.weight
        full, half = (
            each.flatten(0, 1).contiguous(memory_format=torch.channels_last) for each in (full_size, half_size)
        )
        fused = functional.conv2d(full, functional.pixel_shuffle(weights[:, self._luma], 2), stride=4)
        fused = fused + functional.conv2d(half, weights[:, self._half], stride=2)
        return _by_frame(self.norm(fused).relu_(), full_size.shape[:2])


class _Stage(nn.Module):
    """Halves the picture. It sees its input, and how that changes over `reach` frames either way."""

    def __init__(self, inputs: int, outputs: int, reach: int) -> None:
        super().__init__()
        self._reach = reach
        self.convolution = nn.Conv2d(2 * inputs, outputs, 3, 2, 1, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        # A convolution is linear, so the change is taken after it, where the picture is small.
        plain, changing = (
            _by_frame(functional.conv2d(_as_pictures(features), weights, stride=2, padding=1), features.shape[:2])
            for weights in self.convolution.weight.chunk(2, 1)
        )
        halved = plain + _frames_at(changing, self._reach - 1) - _frames_at(changing, -self._reach)
        return _by_frame(self.norm(_as_pictures(halved)).relu_(), features.shape[:2])


def _silent(layer: nn.Conv1d | nn.BatchNorm2d) -> nn.Module:
    """Makes a branch's last layer start at zero, so that the branch can be added to a trained network."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class _Seams(nn.Module):
    """Follows edges that span the picture, in images of time against column and against row."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.follow = nn.Sequential(
            nn.Conv2d(3, 8, (3, 5), (1, 2), (1, 2)), nn.BatchNorm2d(8), nn.ReLU(),
            nn.Conv2d(8, 16, 3, (1, 2), (4, 1), dilation=(4, 1)), nn.ReLU(),
        )  # fmt: skip
        self.enter = nn.Sequential(nn.BatchNorm1d(2 * (16 + 3)), _silent(nn.Conv1d(2 * (16 + 3), width, 1)))

    def forward(self, luma: Tensor) -> Tensor:
        coarse, features = luma[..., ::4, ::4].float(), []
        unit = 0.25 * (coarse - coarse.mean((2, 3), keepdim=True)).abs().mean((2, 3), keepdim=True) + 3
        for lines in (luma[:, :, 1::3], luma[..., 2::4].transpose(2, 3)):  # a few rows, and a few columns, are enough
            levels = lines.contiguous() / unit
            edge = (levels[..., 2:] - levels[..., :-2]).abs().clamp(max=1).mean(2)
            changed = (levels - _frames_at(levels, -1)).abs().clamp(max=1).mean(2)[..., 1:-1]
            passing = edge - torch.maximum(_frames_at(edge, -6), _frames_at(edge, 6))  # bars and door frames stay put
            profiles = torch.stack([edge, passing, changed - changed.mean(-1, keepdim=True)], 1)
            features += [
                profiles.amax(-1),
                self.follow(profiles.contiguous(memory_format=torch.channels_last)).amax(-1),
            ]
        entered: Tensor = self.enter(torch.cat(features, 1))
        return entered


class Network(nn.Module):
    """Takes batches of `network_inputs`, and returns logits of shape (batch, frames, classes)."""

    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        shape, flow = card.architecture, card.flow
        self.fuse = _Fuse(flow, 32)
        self.middle = _Stage(32, 48, reach=1)
        self.top = _Stage(48, 64, reach=4)
        self.picture_blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(64, 64, 3, padding=1, bias=False), _silent(nn.BatchNorm2d(64)))
            for _ in range(shape.picture_blocks)
        )
        self.embed = nn.Linear(48, 8)
        features = 2 * 64 + 48 + 8 * len(_SWEEP_REACHES) + 6 * _DISTANCE_FEATURES + 4
        self.enter = nn.Sequential(nn.BatchNorm1d(features), nn.Conv1d(features, shape.width, 1))
        if shape.motion_features:
            features = 9 * (6 if flow else 3) + _DISTANCE_FEATURES + 1
            self.enter_motion = nn.Sequential(nn.BatchNorm1d(features), _silent(nn.Conv1d(features, shape.width, 1)))
        if shape.shift_features:
            features = 15 * len(SHIFT_LAGS)
            self.enter_shifts = nn.Sequential(nn.BatchNorm1d(features), _silent(nn.Conv1d(features, shape.width, 1)))
        self.seams = _Seams(shape.width) if shape.seam_features else None
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(shape.width, shape.width, 3, padding=dilation, dilation=dilation, bias=False),
                nn.BatchNorm1d(shape.width),
                nn.ReLU(),
                _silent(nn.Conv1d(shape.width, shape.width, 1)),
            )
            for dilation in shape.dilations
        )
        self.classify = nn.Conv1d(shape.width, len(CLASSES), 1)
        assert self.classify.bias is not None
        self.classify.bias.data[0] = 4  # most steps are no transition

    def forward(self, shifts: Tensor | None = None, **inputs: Tensor) -> Tensor:
        if len(inputs["luma"]) == 1 or inputs["luma"].is_cuda:
            full_size, half_size, fixed_features, *motion = self._describe(**inputs)
        else:  # a row at a time stays in a CPU's cache
            rows = (dict(zip(inputs, row)) for row in zip(*(part.split(1) for part in inputs.values())))
            full_size, half_size, fixed_features, *motion = map(
                torch.cat, zip(*(self._describe(**row) for row in rows))
            )
        middle = self.middle(self.fuse(full_size, half_size))
        top = self.top(middle)
        for block in self.picture_blocks:
            top = (top + _by_frame(block(_as_pictures(top)), top.shape[:2])).relu()
        layout = self.embed(middle)
        content = middle.mean((2, 3))
        learnt = [top.mean((2, 3)), top.amax((2, 3)), content, *(_distances(_unit(x), 1e-3) for x in (layout, content))]
        learnt += [_swept(middle[..., :8], reach) for reach in _SWEEP_REACHES]
        steps = self.enter(torch.cat([*learnt, fixed_features], -1).transpose(1, 2))
        if motion:
            steps = steps + self.enter_motion(motion[0].transpose(1, 2))
        if shifts is not None:
            steps = steps + self.enter_shifts(_shift_features(shifts).transpose(1, 2))
        if self.seams is not None:
            steps = steps + self.seams(inputs["luma"])
        for block in self.blocks:
            steps = steps + block(steps)
        logits: Tensor = self.classify(steps.relu()).transpose(1, 2)
        return logits

    @staticmethod
    def _describe(
        luma: Tensor,
        chroma: Tensor,
        warped: Tensor | None = None,
        flow: Tensor | None = None,
        fps: Tensor | None = None,
    ) -> list[Tensor]:
        """The first layer's channels, per-frame measurements that need no learning, and with `fps` those of motion."""
        levels = luma[:, :, None].float()
        mean = levels.mean((2, 3, 4), keepdim=True)
        centred = levels - mean
        spread = centred.abs().mean((2, 3, 4), keepdim=True) + 3
        # Contrast is evened out, so that a dim shot and a flash look like any other.
        picture = centred / spread
        change = functional.softsign(3 * (picture - _frames_at(picture, -1)))
        colour = (chroma.float() - 128) / 16
        level_change, colour_change = (levels - _frames_at(levels, -1)) / 6, 4 * (colour - _frames_at(colour, -1))
        full_size = [picture, change, change.abs(), functional.softsign(level_change)]
        half_size = [colour, functional.softsign(colour_change)]
        changes = [change, level_change, colour_change]
        if warped is not None and flow is not None:
            unexplained = picture - (warped[:, :, None].float() - _frames_at(mean, -1)) / _frames_at(spread, -1)
            pixels = flow.float() / FLOW_STEPS_PER_PIXEL
            full_size.append(functional.softsign(3 * unexplained.abs()))
            half_size.append(functional.softsign(pixels))
            changes += [unexplained, pixels, pixels - _frames_at(pixels, -1)]

        small = _cell_means(levels[:, :, 0], 2, 2)
        edges = _edges_by_region(small)
        summary = [mean.flatten(2) / 64, (mean.flatten(2) - 12).clamp(min=1).log(), spread.flatten(2).log()]
        summary.append((edges.square().mean((1, 3))[..., None] + 0.1).log())
        # A transition changes every region, where a hand or a caption leaves some as they were.
        regional = _distances(_unit(edges.flatten(0, 1), 20), 3e-4).unflatten(0, edges.shape[:2])
        distances = [_distances(small.flatten(2) / 24, 0.05), regional.amin(1), regional.mean(1), regional.amax(1)]
        described = [torch.cat(full_size, 2), torch.cat(half_size, 2), torch.cat([*summary, *distances], -1)]
        if fps is not None:
            cell = (small.shape[-2] // 3, small.shape[-1] // 4)
            cells = (
                _cell_means(each.abs(), *(each.shape[-1] // small.shape[-1] * n for n in cell)) for each in changes
            )
            amounts = torch.stack([each.mean(2).flatten(2) for each in cells], 2)
            hues = _cell_means(colour, 2, 2).flatten(2)
            rate = fps.clamp(2, 48).log()[..., None]
            described.append(torch.cat([_against_neighbours(amounts), _distances(hues, 0.02), rate], -1))
        return described
