"""Many independent jobs on Dask: on this machine's cores, or on a cluster.

Every command imports this module, so its own imports wait until they are needed.
"""

import logging
import os
import signal
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from decima8.host.errors import Decima8Error, ToolError

_CONNECT_SECONDS = 10
_SETTINGS = {
    "distributed.logging.distributed": "critical",
    # Simulators are other processes, and a job's own memory is small.
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.allowed-failures": 5,
}


class Cluster(NamedTuple):
    """The scheduler at an address, or with none `workers` processes here; by default one for each core."""

    scheduler: str | None = None
    workers: int | None = None

    def results[T, R](self, function: Callable[[T], R], jobs: Sequence[T]) -> Generator[tuple[T, R]]:
        """Yield each job with its result, as they finish. A lost worker's jobs are run again elsewhere."""
        from decima8.host.cache import product_digest
        from decima8.host.tools import extra_version

        if self.scheduler is not None and self.workers:
            raise Decima8Error("a cluster has its own workers, so give a scheduler or a number of workers, not both")
        if not jobs:
            return
        extra_version("distributed", "cluster")
        from distributed import KilledWorker, as_completed

        with self._client(len(jobs)) as client:
            digest = product_digest()
            futures = {
                client.submit(_run, digest, function, _Opaque(job), pure=False, priority=-number): job
                for number, job in enumerate(jobs)
            }
            for future in as_completed(futures, loop=client.loop):
                try:
                    yield futures[future], future.result()
                except KilledWorker:
                    raise ToolError(f"every worker that tried this has died: {futures[future]}") from None
                except ModuleNotFoundError as error:
                    raise ToolError(f"a worker lacks {error.name}: install decima8 there") from None
                except _lost() as error:
                    raise ToolError(f"the scheduler was lost: {error}") from None

    @contextmanager
    def _client(self, jobs: int) -> Iterator[Any]:
        import dask
        from distributed import Client, LocalCluster

        with ExitStack() as resources:
            # Jobs that are stopped cannot tidy up, so all their files go here.
            scratch = resources.enter_context(TemporaryDirectory(prefix="decima8-", ignore_cleanup_errors=True))
            resources.enter_context(dask.config.set(_SETTINGS | {"temporary-directory": scratch}))
            logging.getLogger("distributed").setLevel(logging.CRITICAL)
            address: Any = self.scheduler
            if address is None:
                # Workers inherit this, so Ctrl-C leaves it to us to stop them.
                handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
                try:
                    address = LocalCluster(
                        n_workers=min(jobs, self.workers or os.process_cpu_count() or 1),
                        threads_per_worker=1,
                        memory_limit=0,
                        env={"TMPDIR": scratch},
                        host="127.0.0.1",
                        dashboard_address="127.0.0.1:0",
                        scheduler_kwargs={"dashboard": False},
                        silence_logs=logging.CRITICAL,
                    )
                    resources.enter_context(address)
                    resources.callback(_kill_children, address)
                finally:
                    signal.signal(signal.SIGINT, handler)
            try:
                client = resources.enter_context(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError) as error:
                raise ToolError(f"cannot reach a Dask scheduler at {self.scheduler}: {error}") from None
            if not client.nthreads():
                logging.getLogger("decima8").info("Waiting for a worker to join %s", self.scheduler)
            yield client


def _lost() -> tuple[type[BaseException], ...]:
    from distributed.client import FutureCancelledError
    from distributed.comm.core import CommClosedError

    return FutureCancelledError, CommClosedError


class _Opaque:
    """Dask would take a job apart, in search of tasks."""

    def __init__(self, job: Any) -> None:
        self.job = job


def _run[R](digest: str, function: Callable[[Any], R], wrapped: _Opaque) -> R:
    from decima8.host.cache import product_digest

    if digest != product_digest():
        raise Decima8Error("a worker has another version of decima8, so its results would be about other code")
    return function(wrapped.job)


def _kill_children(cluster: Any) -> None:
    """A worker's jobs run in threads, which cannot be stopped; they end when their simulators do."""
    import psutil

    for nanny in cluster.workers.values():
        with suppress(psutil.Error):
            for child in psutil.Process(nanny.pid).children(recursive=True) if nanny.pid else []:
                with suppress(psutil.Error):
                    child.kill()
