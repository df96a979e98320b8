import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT, case_arguments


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
def test_the_wheel_checks_rtl_from_a_path_with_a_space(tmp_path):
    assert build_wheel(tmp_path, links=True).returncode == 0
    site = tmp_path / "my site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    program = "import decima8.cli.main as m; print(m.__file__); exit(m.main())"
    command = [sys.executable, "-c", program, "check", *case_arguments("ring-3x2")]
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(str(site))
    assert "OK: 24 frames" in done.stdout


@pytest.mark.full
def test_a_checkout_without_its_links_does_not_build(tmp_path):
    assert "package directory 'decima8/" in build_wheel(tmp_path, links=False).stderr
