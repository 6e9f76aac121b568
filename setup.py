"""Build the compiled core, and map `gp/` and `apps/` under the one name `pointproc`."""

import os
import shlex
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, PlatformError

EXT = Path("pointproc/_ext")
FOLDERS = {"pointproc": "pointproc", "pointproc.gp": "gp", "pointproc.apps": "apps"}

# No -march=native and no -ffast-math: wheels must run anywhere, and NaN and rounding must keep their meaning.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-pthread"]
# For debugging and sanitizers. Unlike CFLAGS, these come after ours, so they win.
LAST_FLAGS = shlex.split(os.environ.get("POINTPROC_CFLAGS", ""))

PROBE = """
#include <Python.h>
typedef double pair __attribute__((vector_size(16)));
pair twice(pair x) { return x + x; }
"""
NO_COMPILER = (
    "pointproc needs GCC or Clang, because its core uses their vector extensions, and Python's headers. "
    "On Debian or Ubuntu run `apt install gcc python3-dev`; on macOS, `xcode-select --install`; on Windows, use WSL, "
    "since MSVC cannot build it. The variable CC chooses the compiler. The one found here failed on a test file: {}"
)


class BuildCore(build_ext):
    """Tries the compiler first, so that an unfit one gives one sentence and not pages of syntax errors."""

    def build_extensions(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(PROBE)
            try:
                self.compiler.compile([str(probe)], output_dir=folder)
            except (CompileError, PlatformError, OSError) as error:
                raise PlatformError(NO_COMPILER.format(error)) from error
        self.extensions.sort(key=lambda module: -len(module.sources))  # the longest job first
        super().build_extensions()


def extension(pyx: Path) -> Extension:
    """The module `pointproc._ext.NAME`: NAME.pyx and the C files `src/NAME_*.c`."""
    return Extension(
        f"pointproc._ext.{pyx.stem}",
        sources=[pyx.as_posix(), *sorted(c.as_posix() for c in EXT.glob(f"src/{pyx.stem}_*.c"))],
        depends=sorted(h.as_posix() for h in EXT.glob("src/*.h")),
        include_dirs=[(EXT / "src").as_posix()],
        extra_compile_args=FLAGS + LAST_FLAGS,
        extra_link_args=["-pthread", *LAST_FLAGS],
    )


setup(
    package_dir=FOLDERS,
    packages=[
        package
        for name, folder in FOLDERS.items()
        for package in [name, *(f"{name}.{sub}" for sub in find_packages(folder))]
    ],
    package_data={"": ["py.typed", "*.pyi", "*.html", "*.css", "*.js", "*.npz", "*.toml"]},
    include_package_data=False,
    cmdclass={"build_ext": BuildCore},
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        [extension(pyx) for pyx in sorted(EXT.glob("*.pyx"))],
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
)
