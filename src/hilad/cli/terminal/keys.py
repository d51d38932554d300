"""Where commands come from: single keys on a terminal, or lines from anything else."""

import os
import select
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from hilad.errors import InputError

COMMANDS = {
    "a": "anomaly",
    "n": "nominal",
    "s": "skip",
    "u": "undo",
    "z": "redo",
    "m": "note",
    "t": "tag",
    "c": "copies",
    "[": "start earlier",
    "]": "start later",
    ",": "end earlier",
    ".": "end later",
    "o": "only",
    "b": "bounds",
    "f": "flush",
    "v": "view",
    "w": "which",
    "g": "go",
    "h": "history",
    "r": "rules",
    "e": "export",
    "?": "help",
    "q": "quit",
}
VERDICTS = ("anomaly", "nominal", "skip")

GLANCE_SECONDS = 0.3  # a press this soon after a card was meant for the card before it
REPEAT_DELAY_SECONDS = 1.0  # a held key starts to repeat within this time,
REPEAT_GAP_SECONDS = 0.12  # and then repeats at least this often
IDLE_SECONDS = 1.5


class Lines:
    """Each line is a command's name or key with any text after it, or a run of keys."""

    def __init__(self) -> None:
        self._queued: deque[str] = deque()
        self._text = ""

    def command(self) -> str | None:
        while not self._queued:
            if not (line := sys.stdin.readline()):
                return "quit"
            first, _, self._text = line.strip().partition(" ")
            if first.lower() in COMMANDS.values():
                self._queued.append(first.lower())
            elif set(first.lower()) <= set(COMMANDS):
                self._queued.extend(COMMANDS[key] for key in first.lower())
            else:  # going on would give each later answer to the wrong row
                raise InputError(f"{first[:40]!r} is no command; use one of {' '.join(COMMANDS)}")
        return self._queued.popleft()

    def text(self, prompt: str) -> str:
        text, self._text = self._text, ""
        return (text or sys.stdin.readline()).strip()

    def glance(self) -> None:
        """A new card is on show."""


class Keys(Lines):
    """A terminal tells of no key's release, so a held key is known only by its timing."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._last = b"", 0.0
        self._seen_from = 0.0

    def command(self) -> str | None:
        """None if no key came for a while, and `too soon` for a verdict that does not count."""
        if (key := self._read(IDLE_SECONDS)) is None:
            return None
        if key in (b"", b"\x04"):
            return "quit"
        (last, pressed), now = self._last, time.monotonic()
        self._last = key, now
        command = COMMANDS.get(key[:1].decode("latin-1").lower())
        # Several bytes at once are an escape sequence, pasted text or presses that piled up.
        stray = command is None or len(key) > 1
        early = command in VERDICTS and now < self._seen_from
        again = (
            command in (*VERDICTS, "undo") and key == last and now - pressed < REPEAT_DELAY_SECONDS
        )
        if stray or early or (again and self._read(REPEAT_GAP_SECONDS)):
            while self._read(GLANCE_SECONDS):
                pass
            return "too soon" if command in VERDICTS else None
        return command

    def text(self, prompt: str) -> str:
        with _mode(self._descriptor, single_keys=False):
            print(prompt, end=" ", flush=True)
            return sys.stdin.readline().strip()

    def glance(self) -> None:
        self._seen_from = time.monotonic() + GLANCE_SECONDS

    def _read(self, seconds: float) -> bytes | None:
        ready, _, _ = select.select([self._descriptor], [], [], seconds)
        return os.read(self._descriptor, 1024) if ready else None


@contextmanager
def commands() -> Iterator[Lines]:
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield Lines()
    else:
        with _mode(sys.stdin.fileno(), single_keys=True):
            yield Keys(sys.stdin.fileno())


@contextmanager
def _mode(descriptor: int, single_keys: bool) -> Iterator[None]:
    import termios
    import tty

    before, wanted = termios.tcgetattr(descriptor), termios.tcgetattr(descriptor)
    wanted[tty.LFLAG] |= termios.ICANON | termios.ECHO
    if single_keys:
        tty.setcbreak(descriptor)
    else:
        termios.tcsetattr(descriptor, termios.TCSANOW, wanted)
    try:
        yield
    finally:
        termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)
