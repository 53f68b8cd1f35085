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
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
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
                stdin=subprocess.PIPE,  # Never written to. It closes when this process dies.
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the parent, which then finishes its work.
            )
            self._pipe = Connection(ours.detach())
        # Otherwise one that leaves after its idle time would stay in the process table.
        threading.Thread(target=self._process.wait, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        """Between calls, there is something to read only if the other end has closed."""
        return not (self._pipe.closed or self._pipe.poll())

    def call(
        self,
        budget: Budget,
        function: Callable[..., Answer],
        *arguments: Any,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Answer:
        """What `function` returns there. It must not raise. If time runs out, the process ends."""
        message = pickled((function, arguments))
        try:
            self._pipe.send_bytes(message)
            meanwhile()
            while not self._pipe.poll(0.05):
                if budget.seconds_left < 0 and not self._pipe.poll(GRACE_SECONDS):
                    budget.check()
            answer: Answer = self._pipe.recv()
        except (EOFError, OSError) as error:
            self.end()
            raise ProcessDied from error
        except BaseException:
            self.end()
            raise
        return answer

    def end(self) -> None:
        self._process.kill()
        self._process.communicate()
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


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _serve(pipe: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    configure_logs("warning")
    warnings.simplefilter("ignore")
    with suppress(EOFError, ConnectionError):
        while pipe.poll(IDLE_SECONDS):
            pipe.send_bytes(pickled(_answer(*pipe.recv())))
    os._exit(0)  # At once, so that no caller finds it half gone.


def _answer(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    return function(*arguments)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
