"""Idioms that are given NumPy's arrays."""

import dataclasses
from typing import Any

import einops
import numpy as np
import torch

from .corpus import MEAN, MEAN32, STD, STD32, R, case, f32, ids, u8

PALETTE = u8(256, 3)


@case(lambda v: (u8(640, 640 - v, 3),))
def yolo_onnx_blob(frame: Any) -> Any:
    scaled = np.array(frame) / 255.0
    return np.expand_dims(np.transpose(scaled, (2, 0, 1)), axis=0).astype(np.float32)


@case(lambda v: ([u8(384, 640 - v, 3) for _ in range(4)],))
def ultralytics_predictor(frames: Any) -> Any:
    planes = np.ascontiguousarray(np.stack(frames)[..., ::-1].transpose((0, 3, 1, 2)))
    batch = torch.from_numpy(planes).to("cpu").float()
    batch /= 255
    return batch


@case(lambda v: (u8(360 + v, 640, 3),))
def yolox_canvas(frame: Any) -> Any:
    canvas = np.full((640, 640, 3), 114, np.uint8)
    canvas[: frame.shape[0], : frame.shape[1]] = frame
    return np.ascontiguousarray(canvas.transpose(2, 0, 1), dtype=np.float32)


@case(lambda v: (u8(224, 298 + v, 3),))
def hf_clip_crop_rescale_normalise(picture: Any) -> Any:
    left = (picture.shape[1] - 224) // 2
    unit = (picture[:, left : left + 224].astype(np.float64) * (1 / 255)).astype(np.float32)
    centred = (unit - np.array(MEAN, dtype=unit.dtype)) / np.array(STD, dtype=unit.dtype)
    return centred.transpose((2, 0, 1))


@case(lambda v: ([f32(3, 28 * (12 + v % 16), 28 * (16 + v // 16))],))
def qwen2vl_patchify(frames: Any) -> Any:
    clip = np.array(frames)
    if len(clip) == 1:
        clip = np.tile(clip, (2, 1, 1, 1))
    t, rows, cols = len(clip) // 2, clip.shape[2] // 14, clip.shape[3] // 14
    cells = clip.reshape(t, 2, 3, rows // 2, 2, 14, cols // 2, 2, 14).transpose(
        0, 3, 6, 4, 7, 2, 1, 5, 8
    )
    return cells.reshape(t * rows * cols, -1), (t, rows, cols)


@case(lambda v: (u8(3, 224, 224 + v),))
def onnx_zoo_per_channel_loop(planes: Any) -> Any:
    result = np.zeros(planes.shape, np.float32)
    for c in range(3):
        result[c] = (planes[c] / 255 - MEAN[c]) / STD[c]
    return result


@case(lambda v: (u8(224, 224 + v, 3), MEAN32, STD32))
def mean_std_as_arguments(picture: Any, mean: Any, std: Any) -> Any:
    return ((picture.astype(np.float32) / 255 - mean) / std).transpose(2, 0, 1)


@case(lambda v: (R.random((1, 1024, 1024 - v, 3), np.float32),))
def diffusers_to_uint8(pictures: Any) -> Any:
    return (pictures * 255).round().astype("uint8")


@case(lambda v: (u8(512, 1024 - v),))
def label_lookup_table(labels: Any) -> Any:
    table = (np.arange(256) % 19).astype(np.uint8)
    return table[labels].astype(np.int64)


@case(lambda v: (f32(500000 + 37 * v),))
def whisper_trim(wave: Any) -> Any:
    return wave.take(indices=range(480000), axis=-1)


@case(lambda v: (f32(1, 140, 160, 160), (-10 + v % 20, 20 + v // 20, 50)))
def nnunet_crop_and_pad(volume: Any, corner: Any) -> Any:
    spans = list(zip(corner, volume.shape[1:], strict=True))
    inside = (slice(None), *(slice(max(0, c), min(n, c + 128)) for c, n in spans))
    margins = [(0, 0), *((max(0, -c), max(0, c + 128 - n)) for c, n in spans)]
    return np.pad(volume[inside], margins, "constant", constant_values=0)


@case(lambda v: (R.integers(0, 32000, (32, 512 + v)), 2))
def shift_tokens_right(tokens: Any, start: Any) -> Any:
    moved = np.zeros_like(tokens)
    moved[:, 1:] = tokens[:, :-1]
    moved[:, 0] = start
    return moved


@case(lambda v: (f32(8000, 768).astype(np.float16), R.integers(0, 8000, (8, 256 + v))))
def embedding_gather(table: Any, tokens: Any) -> Any:
    return table[tokens].astype(np.float32)


@case(lambda v: (f32(6, 96, 96 + v, 3),))
def einops_tutorial_grid(pictures: Any) -> Any:
    return einops.rearrange(pictures, "(r s) h w c -> (r h) (s w) c", r=2)


@case(lambda v: ([f32(96, 96 + v, 3) for _ in range(6)],))
def einops_list_input(pictures: Any) -> Any:
    return einops.rearrange(pictures, "b h w c -> b c h w")


@case(lambda v: (f32(480, 640 - v, 4),))
def einops_unpack_rgbd(rgbd: Any) -> Any:
    return einops.unpack(rgbd, [[3], []], "h w *")


@case(lambda v: (R.integers(0, 50257, 10**6, np.uint16), ids(990000, 12 + v)))
def nanogpt_get_batch(stream: Any, starts: Any) -> Any:
    return torch.stack([torch.from_numpy(stream[s : s + 1024].astype(np.int64)) for s in starts])


@case(lambda v: (u8(360 + v, 640, 3),))
def letterbox(frame: Any) -> Any:
    missing = 640 - len(frame)
    margins = (missing // 2, missing - missing // 2), (0, 0), (0, 0)
    return np.pad(frame, margins, constant_values=114)[None].transpose(0, 3, 1, 2).copy()


@case(lambda v: (u8(224, 224 + v, 3),))
def normalise_in_float64(picture: Any) -> Any:
    return ((picture / 255.0 - MEAN) / STD).transpose(2, 0, 1)[np.newaxis].astype(np.float32)


@case(lambda v: (u8(8, 224, 224 + v, 3),))
def caffe_means(batch: Any) -> Any:
    x = batch.astype("float32")[..., ::-1]
    for channel, mean in enumerate([103.939, 116.779, 123.68]):
        x[..., channel] -= mean
    return x


@case(lambda v: (u8(48, 200 + v, 3),))
def ocr_line_on_a_canvas(line: Any) -> Any:
    planes = line.astype("float32").transpose((2, 0, 1)) / 255
    planes -= 0.5
    planes /= 0.5
    canvas = np.zeros((3, 48, 320), dtype=np.float32)
    canvas[:, :, 0 : line.shape[1]] = planes
    return canvas


@case(lambda v: (u8(512, 512 + v),))
def grey_to_rgb(grey: Any) -> Any:
    return np.stack([grey] * 3, axis=-1)


@case(lambda v: (u8(512, 512 + v),))
def colour_labels(labels: Any) -> Any:
    return PALETTE[labels]


@case(lambda v: (u8(256, 256 + v) % 8,))
def one_hot_labels(labels: Any) -> Any:
    return np.eye(8, dtype=np.float32)[labels].transpose(2, 0, 1)


@case(lambda v: (u8(480, 640 - v, 3), u8(480, 640 - v)))
def paint_a_mask(picture: Any, mask: Any) -> Any:
    painted = picture.copy()
    painted[mask > 127] = (255, 0, 0)
    return painted


@case(lambda v: (f32(25200 + v, 4),))
def centres_to_corners(boxes: Any) -> Any:
    corners = np.empty_like(boxes)
    corners[..., :2] = boxes[..., :2] - boxes[..., 2:] / 2
    corners[..., 2:] = boxes[..., :2] + boxes[..., 2:] / 2
    corners[:, [0, 2]] -= 16
    return corners


@case(lambda v: (R.integers(-(2**15), 2**15, 960000 + 2 * v, np.int16),))
def stereo_pcm(samples: Any) -> Any:
    return samples.reshape(-1, 2).T.astype(np.float32) / 32768.0


@case(lambda v: (f32(200000 + 37 * v),))
def pad_with_zeros(wave: Any) -> Any:
    return np.concatenate([wave, np.zeros(480000 - len(wave), dtype=wave.dtype)])


@case(lambda v: (R.integers(-1024, 3000, (32 + v, 256, 256), np.int16),))
def ct_window(scan: Any) -> Any:
    return ((np.clip(scan, -160, 240) + 160) / 400).astype(np.float32)[None]


@case(lambda v: (R.integers(0, 2**14, (1024, 1536 + 2 * v), np.uint16),))
def pack_bayer(raw: Any) -> Any:
    unit = np.expand_dims(np.maximum(raw.astype(np.float32) - 512, 0) / (16383 - 512), axis=2)
    h, w = unit.shape[:2]
    return np.concatenate([unit[i:h:2, j:w:2] for i, j in ((0, 0), (0, 1), (1, 1), (1, 0))], axis=2)


@case(lambda v: (u8(300, 400 + v, 3), *R.integers(0, 64, 2)))
def crop_and_mirror(picture: Any, top: Any, left: Any) -> Any:
    crop = np.fliplr(picture[top : top + 224, left : left + 224])
    return torch.from_numpy(crop.copy()).permute(2, 0, 1).float().div(255)


@case(lambda v: (f32(4, 3, 224, 224 + v),))
def einsum_to_pixels(batch: Any) -> Any:
    return np.clip(np.einsum("nchw->nhwc", batch) * 127.5 + 127.5, 0, 255).astype(np.uint8)


@case(lambda v: (u8(256, 256 + v),))
def einops_upscale(grey: Any) -> Any:
    return einops.repeat(grey, "h w -> (h 2) (w 2) c", c=3)


@dataclasses.dataclass
class Normaliser:
    mean: Any
    std: Any
    to_rgb: bool = True

    def apply(self, picture: Any) -> Any:
        picture = picture[..., ::-1] if self.to_rgb else picture
        return {"pixels": (picture - self.mean) / self.std, "shape": picture.shape[:2]}


@case(lambda v: (Normaliser(MEAN32 * 255, STD32 * 255), u8(384, 512 + v, 3)))
def method_of_a_dataclass(self: Any, picture: Any) -> Any:
    return self.apply(picture)
