import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT


def files(package):
    walk = os.walk(package, followlinks=True)
    return {
        os.path.relpath(f"{top}/{name}", package)
        for top, _, names in walk
        for name in names
        if "__pycache__" not in top
    }


def build_wheel(tmp_path, *, links):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    for link in [] if links else [path for path in (source / "decima8").iterdir() if path.is_symlink()]:
        target = str(link.readlink())
        link.unlink()
        link.write_text(target)  # What git checks out where it cannot make links.
    command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "-w", tmp_path, source]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.full
def test_the_wheel_is_whole_and_works_from_a_path_with_a_space(tmp_path):
    assert build_wheel(tmp_path, links=True).returncode == 0
    site = tmp_path / "my site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    program = "import decima8.cli.main as m; print(m.__file__); exit(m.main())"
    environment = os.environ | {"PYTHONPATH": str(site)}
    play = "--bake examples/mesh/mesh-4x4.d8p --tape examples/mesh/mesh.vsb"
    for arguments, words in {
        "setup": "Verilator",
        "examples": "examples/watch/watch-256.d8p",
        f"check {play}": "no mismatch",
        f"run {play} --html run.html": '"summary"',
        f"energy {play}": '"estimate": true',
        "export --width 8 --height 8 --out verilog": "verilog/decima8.v",
    }.items():
        command = [sys.executable, "-c", program, *arguments.split()]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
        assert done.stdout.startswith(str(site))
        assert words in done.stdout
    assert files(site / "decima8") == files(ROOT / "decima8")


@pytest.mark.full
def test_a_checkout_without_its_links_does_not_build(tmp_path):
    assert "package directory 'decima8/" in build_wheel(tmp_path, links=False).stderr
