"""Worker processes. They only compute, can be ended at any moment, and end with their parent."""

import copyreg
import io
import os
import pickle
import socket
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import fields
from multiprocessing.connection import Connection
from operator import attrgetter
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import numpy as np

from app.forecasting.budget import Budget
from app.telemetry import configure_logs

Answer = TypeVar("Answer")

IDLE_SECONDS = 120  # Starting one takes a second or more, so it waits this long for more work.
# Work that heeds its budget returns well within this, and its process can then be used again.
GRACE_SECONDS = 0.25
# The cores are shared out by series, so numerical libraries must not claim them too.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class ProcessDied(Exception):
    """It was killed, or crashed, before it answered."""


def _reduce_array(array: np.ndarray) -> Any:
    """A result is many short arrays, for which NumPy's own way takes twice as long."""
    if array.ndim == 1 and array.dtype == np.float64:
        return np.frombuffer, (bytearray(array.data),)
    return array.__reduce_ex__(pickle.HIGHEST_PROTOCOL)


def pickle_by_fields(kind: type[Any]) -> None:
    """Speed up the pickling of a frozen dataclass with slots, which otherwise runs in Python."""
    values_of = attrgetter(*(field.name for field in fields(kind)))
    copyreg.pickle(kind, lambda item: (kind, values_of(item)))


def pickled(content: object) -> bytes:
    pickler = pickle.Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = copyreg.dispatch_table | {np.ndarray: _reduce_array}
    pickler.dump(content)
    return file.getvalue()


class WorkerProcess:
    """One thread at a time may use it."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        with ours, theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": path},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the parent, which then finishes its work.
            )
            self._pipe = Connection(ours.detach())
        # Otherwise one that leaves after its idle time would stay in the process table.
        threading.Thread(target=self._process.wait, daemon=True).start()

    @property
    def was_ended(self) -> bool:
        return self._pipe.closed

    @property
    def is_alive(self) -> bool:
        """Between calls, there is something to read only if the other end has closed."""
        return not (self.was_ended or self._pipe.poll())

    def call(self, budget: Budget, function: Callable[..., Answer], *arguments: Any) -> Answer:
        """What `function` returns there. It must not raise. If time runs out, the process ends."""
        self.send(function, *arguments)
        answer: Answer = self.receive(budget)
        return answer

    def send(self, function: Callable[..., object], *arguments: Any) -> None:
        """The first half of `call`. Calls that are sent ahead wait there for their turn."""
        message = pickled((function, arguments))
        with self._ending_on_error():
            self._pipe.send_bytes(message)

    def receive(self, budget: Budget) -> Any:
        """The second half of the oldest call."""
        with self._ending_on_error():
            while not self._pipe.poll(0.05):
                if budget.seconds_left < 0 and not self._pipe.poll(GRACE_SECONDS):
                    budget.check()
            return self._pipe.recv()

    @contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError) as error:
            self.end()
            raise ProcessDied from error
        except BaseException:
            self.end()
            raise

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()


class IdleProcesses:
    """The one used last is taken first, so that those that are not needed reach their idle time."""

    def __init__(self) -> None:
        self._idle: list[WorkerProcess] = []
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._idle)

    def take(self) -> WorkerProcess | None:
        with self._lock:
            while self._idle:
                if (process := self._idle.pop()).is_alive:
                    return process
                process.end()
        return None

    def give_back(self, process: WorkerProcess) -> None:
        with self._lock:
            self._idle.append(process)

    def call(self, budget: Budget, function: Callable[..., Answer], *arguments: Any) -> Answer:
        """In an idle process, or else in a new one, which is then kept."""
        process = self.take() or WorkerProcess()
        answer = process.call(budget, function, *arguments)
        self.give_back(process)
        return answer


def _listen(pipe: Connection, calls: SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent dies, which ends this process whatever it is doing."""
    try:
        while True:
            calls.put(pipe.recv_bytes())
    finally:
        os._exit(0)


def _serve(pipe: Connection) -> None:
    """Other threads read and write, so that computing never waits for the parent."""
    calls, writer = SimpleQueue[bytes](), ThreadPoolExecutor(1)
    threading.Thread(target=_listen, args=(pipe, calls), daemon=True).start()
    configure_logs("warning")
    warnings.simplefilter("ignore")
    with suppress(Empty):
        while True:
            answer = pickled(_answer(*pickle.loads(calls.get(timeout=IDLE_SECONDS))))
            writer.submit(pipe.send_bytes, answer)
    os._exit(0)  # At once, so that no caller finds it half gone.


def _answer(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    return function(*arguments)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
