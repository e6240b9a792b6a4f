"""The driver's count of the memory in use on the first GPU."""

from collections.abc import Callable


def gpu_meter(device: str) -> Callable[[], int]:
    """A function that reads it, in bytes; 0 on the CPU."""
    if device == "cpu":
        return lambda: 0
    import pynvml

    pynvml.nvmlInit()
    gpu = pynvml.nvmlDeviceGetHandleByIndex(0)
    return lambda: int(pynvml.nvmlDeviceGetMemoryInfo(gpu, pynvml.nvmlMemory_v2).used)
