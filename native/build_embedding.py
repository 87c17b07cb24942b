"""Tells cffi how to generate the embedding. setup.py compiles the result."""

from pathlib import Path

from cffi import FFI

_HERE = Path(__file__).parent

_SHARED = """
struct mosesplug_session {
    mosesplug_api kernels; mosesplug_session *data; size_t features; int skips;
};
void mosesplug_set_message(const char *text);

extern "Python" {
    int32_t is_ready(void);
    int32_t open_model(const char *, const char *, mosesplug_model **, mosesplug_model_info *);
    int32_t close_model(mosesplug_model *);
    int32_t open_session(mosesplug_model *, int64_t, int64_t, mosesplug_session **);
    int32_t close_session(mosesplug_session *);
    int32_t grow_session(mosesplug_session *);
}
"""

_START = """
from _mosesplug_embedding import ffi, lib
from mosesplug.moses.shim import attach
attach(ffi, lib)
"""


def write_source(path: Path) -> None:
    header = (_HERE / "mosesplug.h").read_text()
    declarations = header.split("/* DECLARATIONS: cffi reads from here */")[1]
    builder = FFI()
    builder.cdef(declarations.split("/* DECLARATIONS: to here */")[0] + _SHARED)
    builder.embedding_init_code(_START)
    builder.set_source("_mosesplug_embedding", (_HERE / "embedding.c").read_text())
    builder.emit_c_code(str(path))
