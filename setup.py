"""Builds the shim. Everything else is in pyproject.toml."""

import runpy
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

EMBEDDING = "mosesplug.native.embedding"


class BuildShim(build_ext):
    def build_extension(self, ext: Extension) -> None:
        if ext.name == EMBEDDING:
            generated = Path(self.build_temp, "embedding_cffi.c")
            generated.parent.mkdir(parents=True, exist_ok=True)
            runpy.run_path("native/build_embedding.py")["write_source"](generated)
            ext.sources = [str(generated)]
        super().build_extension(ext)


def library(name: str, source: str) -> Extension:
    # Optional, because only decoding inside Moses needs a compiler.
    return Extension(
        name,
        [source],
        include_dirs=["native"],
        depends=["native/mosesplug.h"],
        libraries=["dl", "pthread"],
        optional=True,
    )


setup(
    ext_modules=[
        library("mosesplug.native.loader", "native/loader.c"),
        library(EMBEDDING, "native/embedding.c"),
    ],
    cmdclass={"build_ext": BuildShim},
)
