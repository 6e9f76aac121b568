"""Build the compiled core, and map `gp/` and `apps/` under the one name `pointproc`."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

EXT = Path("pointproc/_ext")
FOLDERS = {"pointproc": "pointproc", "pointproc.gp": "gp", "pointproc.apps": "apps"}

# No -march=native and no -ffast-math: wheels must run anywhere, and NaN and rounding must keep their meaning.
FLAGS = [] if sys.platform == "win32" else ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]


def extension(pyx: Path) -> Extension:
    """The module `pointproc._ext.NAME`: NAME.pyx and the C files `src/NAME_*.c`."""
    return Extension(
        f"pointproc._ext.{pyx.stem}",
        sources=[pyx.as_posix(), *sorted(c.as_posix() for c in EXT.glob(f"src/{pyx.stem}_*.c"))],
        depends=sorted(h.as_posix() for h in EXT.glob("src/*.h")),
        include_dirs=[(EXT / "src").as_posix()],
        extra_compile_args=FLAGS,
    )


setup(
    package_dir=FOLDERS,
    packages=[
        package
        for name, folder in FOLDERS.items()
        for package in [name, *(f"{name}.{sub}" for sub in find_packages(folder))]
    ],
    package_data={"": ["py.typed", "*.pyi", "*.html", "*.css", "*.js", "*.npz"]},
    include_package_data=False,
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
