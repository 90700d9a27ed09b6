"""Let SIGTERM and SIGHUP unwind a command as Ctrl-C does, so that it leaves no temporary file."""

import signal

_received: list[int] = []


def stop_as_on_ctrl_c() -> None:
    for name, handler in (("SIGTERM", _terminate), ("SIGHUP", _hang_up)):
        # Windows has no SIGHUP, and `nohup` has asked that it be ignored.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), handler)


def interrupted_status() -> int:
    """The exit status that shells give for the signal that stopped the command."""
    return 128 + (_received[0] if _received else signal.SIGINT)


def _terminate(number: int, _: object) -> None:
    is_first = number not in _received
    _received.append(number)
    if is_first:  # A second would cut the cleaning short.
        raise KeyboardInterrupt


def _hang_up(number: int, _: object) -> None:
    _received.append(number)
    signal.raise_signal(signal.SIGTERM)  # A server takes that signal over, to finish its requests first.
