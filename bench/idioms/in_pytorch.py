"""Idioms that are given PyTorch's tensors."""

from typing import Any

import einops
import torch
import torch.nn.functional as F

from .corpus import BF, MEAN, STD, case, ids, tf, tu8

PIXEL_MEAN, PIXEL_STD = (torch.tensor(c).view(-1, 1, 1) * 255 for c in (MEAN, STD))
COS, SIN = tf(1024, 128), tf(1024, 128)


@case(lambda v: (tf(3, 224, 224 + v),))
def torchvision_normalize(picture: Any) -> Any:
    mean, std = (
        torch.as_tensor(c, dtype=picture.dtype, device=picture.device).view(-1, 1, 1)
        for c in (MEAN, STD)
    )
    return picture.clone().sub_(mean).div_(std)


@case(lambda v: (tu8(3, 480, 640 - v),))
def uint8_over_255(picture: Any) -> Any:
    return picture / 255.0


@case(lambda v: (tf(8 + v, 56, 56, 96), 7))
def swin_window_partition(grid: Any, w: Any) -> Any:
    n, rows, cols, c = grid.shape
    return (
        grid.view(n, rows // w, w, cols // w, w, c)
        .permute(0, 1, 3, 2, 4, 5)
        .contiguous()
        .view(-1, w, w, c)
    )


@case(lambda v: (tf(4, 3, 640, 640 - 2 * v),))
def yolov5_focus(x: Any) -> Any:
    return torch.cat([x[..., i::2, j::2] for j in (0, 1) for i in (0, 1)], 1)


@case(lambda v: (tf(2048, 2048 - v, dtype=BF), 16))
def hf_llama_convert_permute(w: Any, heads: Any) -> Any:
    rows, cols = w.shape
    return w.view(heads, rows // (2 * heads), 2, cols).transpose(1, 2).reshape(rows, cols)


@case(lambda v: (tf(1, 3, 512, 512 + v),))
def diffusers_postprocess(decoded: Any) -> Any:
    return (decoded / 2 + 0.5).clamp(0, 1).cpu().permute(0, 2, 3, 1).float().numpy()


@case(lambda v: (tf(2, 4, 128, 128 + v, dtype=torch.float16),))
def diffusers_scale_latents_f16(z: Any) -> Any:
    return z * 0.18215


@case(lambda v: (tf(8 + v, 3, 224, 224),))
def mae_patchify_einsum(batch: Any) -> Any:
    cells = batch.reshape(len(batch), 3, 14, 16, 14, 16)
    return torch.einsum("bcyixj->byxijc", cells).reshape(len(batch), 196, 768)


@case(lambda v: (tf(8 + v, 768, 14, 14),))
def vit_flatten_transpose(features: Any) -> Any:
    return features.flatten(2).transpose(1, 2).contiguous()


@case(lambda v: (tf(2 + v, 32, 32, 1024, dtype=BF),))
def internvl_pixel_shuffle(x: Any) -> Any:
    n, a, b, c = x.size()
    x = x.view(n, a, b // 2, 2 * c).permute(0, 2, 1, 3).contiguous()
    return x.view(n, b // 2, a // 2, 4 * c).permute(0, 2, 1, 3).contiguous()


@case(lambda v: (tf(3, 448, 448 + v),))
def unfold_patches(picture: Any) -> Any:
    return picture.unfold(1, 14, 14).unfold(2, 14, 14).permute(1, 2, 0, 3, 4).reshape(-1, 588)


@case(lambda v: (tf(1, 32, 512 + v, 128, dtype=BF),))
def llama_rotate_half(q: Any) -> Any:
    half = q.shape[-1] // 2
    return torch.cat((-q[..., half:], q[..., :half]), dim=-1)


@case(
    lambda v: (tuple((tf(4, 8, 128 + v, 64), tf(4, 8, 128 + v, 64)) for _ in range(4)), ids(4, 4))
)
def kv_cache_beam_reorder(cache: Any, beams: Any) -> Any:
    return tuple(tuple(t.index_select(0, beams.to(t.device)) for t in layer) for layer in cache)


@case(lambda v: (tf(2048, 2048 + 4 * v, dtype=BF),))
def tensor_parallel_chunk(w: Any) -> Any:
    return [part.contiguous() for part in w.chunk(4, dim=1)]


@case(lambda v: ([tf(512, 1024 + v, dtype=BF) for _ in range(8)],))
def moe_stack_experts(experts: Any) -> Any:
    return torch.stack(experts, dim=0).to(torch.float16)


@case(lambda v: (ids(2**31, 128, 1024 + v).int(),))
def gptq_int4_unpack(packed: Any) -> Any:
    shifts = torch.arange(0, 32, 4, dtype=torch.int32).view(1, 8, 1)
    return ((packed.unsqueeze(1) >> shifts) & 15).to(torch.int8).reshape(-1, packed.shape[1])


@case(lambda v: ([tf(3, 400 + 20 * i + v, 600 - 30 * i) for i in range(4)],))
def detr_pad_collate(pictures: Any) -> Any:
    h, w = (max(p.shape[k] for p in pictures) for k in (1, 2))
    batch = torch.zeros(len(pictures), 3, h, w, dtype=pictures[0].dtype)
    for slot, p in zip(batch, pictures, strict=True):
        slot[:, : p.shape[1], : p.shape[2]].copy_(p)
    return batch


@case(lambda v: (tu8(64, 224, 224 + v, 3), torch.linspace(0, 63, 16).long()))
def video_thwc_to_cthw(video: Any, picks: Any) -> Any:
    return video[picks].permute(3, 0, 1, 2).float() / 127.5 - 1


@case(lambda v: (tf(8 + v, 3, 224, 224),))
def einops_vit_patches(batch: Any) -> Any:
    return einops.rearrange(batch, "b c (h i) (w j) -> b (h w) (i j c)", i=16, j=16)


@case(lambda v: (tf(8, 768), tf(8, 196 + v, 768)))
def einops_pack_cls(cls: Any, tokens: Any) -> Any:
    return einops.pack([cls, tokens], "b * d")[0]


@case(lambda v: (tu8(480, 640 - v, 3),))
def to_tensor(picture: Any) -> Any:
    planes = picture.permute((2, 0, 1)).contiguous()
    if isinstance(planes, torch.ByteTensor):
        return planes.to(dtype=torch.get_default_dtype()).div(255)
    return planes


@case(lambda v: (tf(3, 512, 512 + v),))
def save_image(grid: Any) -> Any:
    return grid.mul(255).add_(0.5).clamp_(0, 255).permute(1, 2, 0).to("cpu", torch.uint8).numpy()


@case(lambda v: (tu8(3, 683 + v, 1024),))
def normalise_and_pad(x: Any) -> Any:
    x = (x - PIXEL_MEAN) / PIXEL_STD
    h, w = x.shape[-2:]
    return F.pad(x, (0, 1024 - w, 0, 1024 - h))


@case(lambda v: (tf(16, 3, 128, 128 + v),))
def make_grid(pictures: Any) -> Any:
    h, w = pictures.size(2) + 2, pictures.size(3) + 2
    grid = pictures.new_full((3, h * 4 + 2, w * 4 + 2), 0.0)
    for k in range(16):
        grid.narrow(1, k // 4 * h + 2, h - 2).narrow(2, k % 4 * w + 2, w - 2).copy_(pictures[k])
    return grid


@case(lambda v: (tf(64 * (2 + v), 7, 7, 96),))
def swin_windows_back(windows: Any) -> Any:
    x = windows.view(-1, 8, 8, 7, 7, 96).permute(0, 1, 3, 2, 4, 5).contiguous().view(-1, 56, 56, 96)
    return torch.roll(x, shifts=(3, 3), dims=(1, 2))


@case(lambda v: (tf(1, 8, 512 + v, 128, dtype=BF), 4))
def repeat_kv(states: Any, times: Any) -> Any:
    batch, heads, length, width = states.shape
    states = states[:, :, None, :, :].expand(batch, heads, times, length, width)
    return states.reshape(batch, heads * times, length, width)


@case(lambda v: (tf(2, 197 + v, 2304),))
def split_qkv(qkv: Any) -> Any:
    batch, length, _ = qkv.shape
    return [
        x.contiguous()
        for x in qkv.reshape(batch, length, 3, 12, 64).permute(2, 0, 3, 1, 4).unbind(0)
    ]


@case(lambda v: (tf(1, 16, 256 + v, 128),))
def rotary_embedding(q: Any) -> Any:
    rotated = torch.stack((-q[..., 1::2], q[..., ::2]), dim=-1).flatten(-2)
    return q * COS[: q.shape[2]] + rotated * SIN[: q.shape[2]]


@case(lambda v: (ids(2, 4, 256 + v),))
def attention_bias(mask: Any) -> Any:
    batch, length = mask.size()
    inverted = 1.0 - mask[:, None, None, :].expand(batch, 1, length, length).to(torch.float16)
    return inverted.masked_fill(inverted.to(torch.bool), torch.finfo(torch.float16).min)


@case(lambda v: (tf(1024, 128 * (8 + v), dtype=torch.float8_e4m3fn), tf(8, 8 + v)))
def dequantise_blocks(weight: Any, scales: Any) -> Any:
    return (weight.float() * scales.repeat_interleave(128, 0).repeat_interleave(128, 1)).to(BF)


@case(lambda v: ([tf(300 + 40 * i + v, 80) for i in range(8)],))
def pad_sequences(features: Any) -> Any:
    return torch.nn.utils.rnn.pad_sequence(features, batch_first=True)


@case(lambda v: (tf(1, 48, 128, 128 + v),))
def pixel_shuffle(x: Any) -> Any:
    return (F.pixel_shuffle(x, 4).clamp(0, 1) * 255.0).round().byte()


@case(lambda v: (tf(1, 64, 40, 40 + v), tf(1, 32, 80, 80 + 2 * v)))
def upsample_and_join(coarse: Any, fine: Any) -> Any:
    return torch.cat([F.interpolate(coarse, scale_factor=2.0, mode="nearest"), fine], dim=1)


@case(lambda v: (tf(1, 3, 500, 700 + v),))
def reflect_to_a_multiple(x: Any) -> Any:
    return F.pad(x, (0, -x.size(3) % 32, 0, -x.size(2) % 32), "reflect").half()
