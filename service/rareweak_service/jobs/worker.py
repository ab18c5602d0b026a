"""The worker: it starts DBOS, sends heartbeats, and shuts down gracefully."""

import contextlib
import threading
import time
import uuid

from dbos import DBOS, DBOSPortableJSONSerializer
from filelock import FileLock, Timeout

from rareweak_service import logs
from rareweak_service.jobs import queue
from rareweak_service.jobs.chunks import ChunkRunner
from rareweak_service.jobs.housekeeping import Housekeeper
from rareweak_service.jobs.store import JobStore
from rareweak_service.settings import Settings
from rareweak_service.storage.database import UNAVAILABLE, Database
from rareweak_service.storage.datasets import DatasetStore

_POLL_SECONDS = 0.5
_MAX_RECOVERIES = 3


class Worker:
    """Runs chunks until it is told to stop. A process can have one."""

    def __init__(self, database: Database, store: DatasetStore, settings: Settings) -> None:
        self._database, self._settings = database, settings
        # On SQLite one worker runs at a time, and takes over from the last under the same name.
        self._executor = uuid.uuid4().hex if database.is_shared else "local"
        self._runner = ChunkRunner(JobStore(database), store)
        self._housekeeper = Housekeeper(database, store, settings, self._executor)
        self._stopping, self._launched = threading.Event(), threading.Event()

    def run(self) -> None:
        """Returns after `stop`, once the running chunks have finished or been requeued."""
        with contextlib.ExitStack() as held:
            if not (self._database.is_shared or self._acquire_worker_lock(held)):
                return
            self._housekeeper.send_heartbeat()
            self._launch()
            logs.event("worker started", worker=self._executor)
            while not self._stopping.is_set():
                self._do_housekeeping()
                self._stopping.wait(min(1.0, self._settings.worker_timeout_seconds / 6))
            self._shut_down()

    def stop(self) -> None:
        self._stopping.set()

    def wake(self) -> None:
        """Look at the queues now, instead of at the next poll."""
        if self._launched.is_set():
            for name in queue.QUEUES:
                DBOS.wake_queue(name)

    def _acquire_worker_lock(self, held: contextlib.ExitStack) -> bool:
        lock = FileLock(self._database.folder / "worker.lock")
        while not self._stopping.is_set():
            with contextlib.suppress(Timeout):
                held.enter_context(lock.acquire(_POLL_SECONDS))
                return True
        return False

    def _launch(self) -> None:
        DBOS(
            config={
                "name": queue.APPLICATION,
                "system_database_engine": self._database.engine,
                "application_version": queue.VERSION,
                "executor_id": self._executor,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "enable_otlp": False,
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=_MAX_RECOVERIES)
        def chunk(job: str, number: int) -> None:
            self._runner.run(job, number)
            threading.Thread(target=self._wake_after_chunk, daemon=True).start()

        DBOS.launch()
        for name, concurrency in queue.QUEUES.items():
            DBOS.register_queue(
                name,
                worker_concurrency=concurrency,
                partition_worker_concurrency=1,
                polling_interval_sec=_POLL_SECONDS,
            )
        self._launched.set()
        self.wake()

    def _wake_after_chunk(self) -> None:
        """Poll a few times: DBOS frees a chunk's slot shortly after it ends, without a signal."""
        for pause in (0.004, 0.008, 0.025, 0.1):
            time.sleep(pause)
            self.wake()

    def _do_housekeeping(self) -> None:
        try:
            self._housekeeper.send_heartbeat()
            self._runner.drop_ended()
            self._housekeeper.clean_up()
        except UNAVAILABLE:
            logs.event("database unavailable", "warning")
        except Exception as error:  # jobs depend on this loop, so log the error and try again
            logs.failure("housekeeping failed", error)

    def _shut_down(self) -> None:
        self._launched.clear()
        self._runner.close(self._settings.shutdown_seconds)
        DBOS.destroy(workflow_completion_timeout_sec=2)
        with contextlib.suppress(*UNAVAILABLE):
            if self._database.is_shared:
                self._housekeeper.deregister()
        logs.event("worker stopped", worker=self._executor)
