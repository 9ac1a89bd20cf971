"""Whether to multiply large matrices in 16 bits."""

import torch


def has_fast_bfloat16(device: torch.device) -> bool:
    """It is about five times as fast as float32 where the hardware has it, and slower where it is emulated."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
