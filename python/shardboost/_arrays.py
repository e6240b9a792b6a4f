"""Arrays of other libraries, on the host or on a GPU."""

import sys
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._core import InputError

Array: TypeAlias = NDArray[Any]

_FLOATS = np.dtype(np.float64), np.dtype(np.float32)
_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's numbers for device and managed memory


def library_of(value: Any) -> str:
    """The package that defines its type, or the type that it derives from."""
    own: type = type(value)
    return _library_of_type(own)


@lru_cache
def _library_of_type(own: type) -> str:
    packages = [kind.__module__.partition(".")[0] for kind in own.__mro__]
    known = ("pandas", "polars", "pyarrow", "scipy", "torch", "cupy")
    return next((package for package in packages if package in known), packages[0])


def is_on_gpu(value: Any) -> bool:
    if library_of(value) == "pyarrow" or not hasattr(value, "__dlpack_device__"):
        return False
    return value.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES


def is_sparse(value: Any) -> bool:
    return library_of(value) == "scipy" and hasattr(value, "tocsr")


def to_host(value: Any) -> Array:
    library = library_of(value)
    if library == "torch":
        value = value.detach().cpu()
        return np.asarray(value.float() if "bfloat" in str(value.dtype) else value)
    if library == "cupy":
        return np.asarray(value.get())
    if library == "pandas" and value.ndim == 1 and value.dtype.kind in "iuf" and value.hasnans:
        return np.asarray(value.to_numpy(np.float64, na_value=np.nan))
    if isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.nan, value.data)
    return np.asarray(value)


def as_floats(values: Array, what: str) -> Array:
    """Floats if they hold every value exactly, else doubles, as the engine can read them in place."""
    if values.dtype in _FLOATS and values.flags.c_contiguous and values.flags.aligned:
        return values
    if values.dtype.kind in "cmMV":
        raise InputError(f"{what} must be real numbers, not {values.dtype}")
    try:
        values = values.astype(
            np.float32 if np.can_cast(values.dtype, np.float32) else np.float64, copy=False
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers: {error}") from None
    if values.flags.aligned and all(step >= 0 and step % values.itemsize == 0 for step in values.strides):
        return values
    return values.copy()


def as_column(value: Any, what: str, rows: int) -> Array:
    values = to_host(value)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (rows,):
        raise InputError(
            f"{what} must have one value for each of the {rows} rows, not the shape {values.shape}"
        )
    return values


def as_offsets(value: Any, rows: int, outputs: int) -> Array:
    values = as_floats(to_host(value), "offsets")
    if values.shape != (rows, outputs) and (outputs > 1 or values.shape != (rows,)):
        raise InputError(f"offsets must have the shape {(rows, outputs)}, not {values.shape}")
    return values.reshape(rows, outputs)


def as_gpu_floats(value: Any) -> Any:
    """A CuPy array or a PyTorch tensor that the engine can read in place."""
    if "complex" in str(value.dtype):
        raise InputError(f"features must be real numbers, not {value.dtype}")
    if library_of(value) == "torch":
        value = value.detach()
        return value if str(value.dtype) in ("torch.float32", "torch.float64") else value.double()
    if library_of(value) != "cupy":
        raise InputError(f"{library_of(value)} arrays are not supported; pass cupy.from_dlpack() of it")
    with value.device:
        if value.dtype not in (np.float32, np.float64):
            return value.astype(np.float64)
        return value.copy() if min(value.strides, default=0) < 0 else value


def like(example: Any, values: Array) -> Any:
    """The values, where the example is."""
    if not is_on_gpu(example):
        return values
    if library_of(example) == "torch":
        return sys.modules["torch"].tensor(values, device=example.device)
    with example.device:
        return sys.modules["cupy"].array(values)


def doubles_on_gpu(example: Any, shape: tuple[int, int], values: Any = None) -> Any:
    """A new, row-major array on the example's GPU, which holds `values` if there are any."""
    if library_of(example) == "torch":
        torch = sys.modules["torch"]
        array = torch.empty(shape, dtype=torch.float64, device=example.device)
        return array if values is None else array.copy_(values)
    with example.device:
        array = sys.modules["cupy"].empty(shape, np.float64)
        if values is not None:
            array[...] = values
        return array


def join(arrays: list[Any], axis: int) -> Any:
    library = library_of(arrays[0])
    return sys.modules[library if library in ("torch", "cupy") else "numpy"].concatenate(arrays, axis)


def sizes_of_runs(values: Array) -> Array:
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]]) if len(values) else np.zeros(0, int)
    return np.diff(starts, append=len(values))
