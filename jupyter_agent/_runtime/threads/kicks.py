"""The signal that gets the main thread out of a tool. Not SIGINT, which is always a person's.

A regex holds the GIL, so no thread of ours could send the kick, but it does check for signals.
So the system sends one at each beat of a timer, which leaves a tool that sleeps alone.
"""

import contextlib
import signal
import sys
from collections.abc import Iterator

_BEAT_SECONDS = 0.025

if sys.platform == "win32":
    import _thread
    import ctypes

    KICK = signal.SIGFPE  # of the few that it has, the one that nothing sends
    UNCLAIMED = (signal.SIG_DFL, None)  # the second under -X faulthandler

    def send(thread: int) -> None:
        """Only Python's handler is called. Then a sleep is woken, as Ctrl-C would wake it."""
        _thread.interrupt_main(KICK)
        event = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("_PyOS_SigintEvent", ctypes.pythonapi))()
        ctypes.windll.kernel32.SetEvent(ctypes.c_void_p(event))

    @contextlib.contextmanager
    def beating() -> Iterator[None]:
        system, timer = ctypes.windll.kernel32, ctypes.c_void_p()
        beat, ms = ctypes.pythonapi.PyErr_SetInterruptEx, int(_BEAT_SECONDS * 1000)  # needs no GIL
        system.CreateTimerQueueTimer(ctypes.byref(timer), None, beat, int(KICK), ms, ms, 0)
        try:
            yield
        finally:
            system.DeleteTimerQueueTimer(None, timer, None)

else:
    KICK = signal.SIGVTALRM
    UNCLAIMED = (signal.SIG_DFL,)

    def send(thread: int) -> None:
        signal.pthread_kill(thread, KICK)

    @contextlib.contextmanager
    def beating() -> Iterator[None]:
        before = signal.setitimer(signal.ITIMER_VIRTUAL, _BEAT_SECONDS, _BEAT_SECONDS)  # CPU time
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, *before)
