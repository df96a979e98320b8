import re
import shlex
import signal
import subprocess
import time

import psutil
import pytest
from junitparser import JUnitXml

import decima8
from decima8.host.cluster import Cluster
from decima8.testbench.signoff import regression
from tests.support import DECIMA8, WRONG_COMPARISON, cli, planted, still_running


def test_the_default_plan_meets_the_goal():
    sessions = [job for job in regression.plan(1_000_000, 10_000, 1) if job.kind == "sessions"]
    assert sum(job.count * job.flashes for job in sessions) >= 1_000_000
    assert sum(job.count * job.flashes for job in sessions if job.bench.design.width == 128) >= 100_000
    assert sum(job.count for job in sessions) >= 500
    assert len({job.bench.design for job in sessions}) == 6
    assert len({job.seed for job in sessions}) == len(sessions)


def wait_for(condition, run):
    while not (found := condition()):
        assert run.poll() is None
        time.sleep(0.05)
    return found


@pytest.mark.full
def test_an_interrupted_run_resumes_and_a_killed_worker_loses_nothing(tmp_path):
    command = [DECIMA8, "regress", "--verilog", planted(tmp_path), "--flashes", "11000", "--blobs", "100"]
    command += ["--workers", "1", "--out", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        wait_for(lambda: list(tmp_path.glob("unfinished/*.json")), first)
        family = psutil.Process(first.pid).children(recursive=True)
        listening = [each for member in [psutil.Process(first.pid), *family[:2]] for each in member.net_connections()]
        first.send_signal(signal.SIGINT)
        assert first.communicate()[1].endswith("decima8: interrupted\n")
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    assert still_running(family, 20) == []
    assert (first.returncode, (tmp_path / "junit.xml").exists()) == (130, False)

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as second:
        wait_for(lambda: [each for each in psutil.Process(second.pid).children() if each.children()], second)[0].kill()
        out, err = second.communicate()
    assert second.returncode == 0, err
    assert re.fullmatch(r"Resuming: 1 of 3 jobs are done\n", err)
    assert re.search(r"(?m)^all +3 +11,\d\d\d +22 +100 ", out)
    report = JUnitXml.fromfile(tmp_path / "junit.xml")
    assert (report.tests, report.failures, report.skipped) == (3, 0, 0)


@pytest.mark.long
def test_a_mismatch_on_a_cluster_comes_back_with_its_minimal_case(tmp_path):
    from distributed import LocalCluster

    verilog = planted(tmp_path, *WRONG_COMPARISON)
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        options = "--flashes", 10_000, "--blobs", 0, "--scheduler", cluster.scheduler_address
        done = cli("regress", "--verilog", verilog, *options, cwd=tmp_path)
    assert done.returncode == 1
    ((case,),) = JUnitXml.fromfile(tmp_path / "build/regress/junit.xml")
    minimal = case.result[0].text.splitlines()[-1]
    assert minimal in done.stdout
    (saved,) = tmp_path.glob("build/regress/failures/*/bake.d8p")
    assert decima8.load_bake(saved).tile_count == 2
    replayed = cli(*shlex.split(minimal, comments=True)[2:], cwd=tmp_path)
    assert replayed.returncode == 1
    assert "locked: golden has 1, RTL has 0" in replayed.stdout


def test_a_scheduler_and_workers_do_not_go_together():
    with pytest.raises(decima8.Decima8Error, match="not both"):
        next(Cluster("tcp://127.0.0.1:1", 2).results(abs, [1]))
