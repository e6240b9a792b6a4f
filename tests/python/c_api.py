"""The C API through ctypes, as far as the tests need it."""

import ctypes
import functools
from ctypes import byref, c_char_p, c_double, c_int, c_size_t, c_void_p

from samples import PROGRAM


class Result(ctypes.Structure):
    _fields_ = (
        ("score", c_double),
        ("deviation", c_double),
        ("best_round", c_int),
        ("rounds", c_int),
        ("reserved", c_double * 5),
    )


class SearchResult(ctypes.Structure):
    _fields_ = (
        ("score", c_double),
        ("deviation", c_double),
        ("best_round", c_int),
        ("finished", c_int),
        ("tried", c_size_t),
        ("best", c_size_t),
        ("reserved", c_double * 4),
    )


class Refused(Exception):
    """Its arguments are the message, the code and the option."""


@functools.cache
def library():
    loaded = ctypes.CDLL(str(PROGRAM.parent / "libshardboost.so"))
    for name in ("error", "error_code", "error_option", "warnings"):
        getattr(loaded, f"shardboost_last_{name}").restype = c_char_p
    return loaded


def last(name):
    return getattr(library(), f"shardboost_last_{name}")().decode()


def call(name, *arguments):
    status = getattr(library(), f"shardboost_{name}")(*arguments)
    assert status in (0, 2), last("error")
    if status != 0:
        raise Refused(last("error"), last("error_code"), last("error_option"))


def settings(values):
    texts = [str(each).encode() for pair in values.items() for each in pair]
    return (c_char_p * (len(texts) + 2))(*texts)


def run(command, path, columns, options, space=None):
    """The result of a call on one file."""
    table, model = c_void_p(), c_void_p()
    call("table_from_file", path.encode(), settings(columns), byref(table))
    result = Result() if command in ("train", "cv") else SearchResult()
    arguments = {
        "train": (None, settings(options), byref(model)),
        "cv": (settings(options),),
        "sweep": (None, settings(space or {}), settings(options), None),
        "select": (settings(options), None, None),
    }
    try:
        call(command, table, *arguments[command], byref(result))
    finally:
        library().shardboost_model_free(model)
        library().shardboost_table_free(table)
    return result
