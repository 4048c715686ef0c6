"""The signals by which a person or a system asks a program to stop."""

import signal
import sys

if sys.platform == "win32":
    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
else:
    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def heeded_signals() -> list[signal.Signals]:
    """What nohup or a shell has switched off stays off."""
    return [each for each in STOP_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
