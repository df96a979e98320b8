import os
import shutil
import subprocess
import sys

import pytest

from decima8.emulator import kernel
from tests.support import ROOT, case_arguments, cli


def test_the_kernel_releases_the_gil():
    assert kernel.play.targetoptions["nogil"]


@pytest.mark.full
def test_the_kernel_is_kept_on_disk_when_the_package_cannot_be_written(tmp_path):
    package = shutil.copytree(ROOT / "decima8", tmp_path / "decima8", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "emulator/__pycache__").touch()  # Unlike a permission, this stops root too.
    command = [
        sys.executable,
        "-c",
        "from decima8.cli.main import main; exit(main())",
        "run",
        *case_arguments("ring-3x2"),
    ]
    environment = os.environ | {"DECIMA8_CACHE": str(tmp_path / "cache")}

    def compiles():
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
        return "Compiling the emulator" in done.stderr

    assert [compiles(), compiles()] == [True, False]
    with (package / "emulator/tiles.py").open("a") as source:
        source.write("# changed\n")
    assert compiles()


@pytest.mark.long
def test_a_processor_without_avx_gives_the_same_results(tmp_path):
    arguments = ["run", *case_arguments("forest-128x32"), "--digest"]
    plain = cli(*arguments, env=os.environ | {"NUMBA_CPU_NAME": "generic", "DECIMA8_CACHE": str(tmp_path)})
    assert plain.stdout == cli(*arguments, "--engine", "golden").stdout
