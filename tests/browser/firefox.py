"""Drives Debian's Firefox, which is too old for Playwright, by its own protocol, Marionette."""

import contextlib
import json
import socket
import subprocess
import time

PREFERENCES = {
    "marionette.port": 0,  # any free one, which it then writes in the profile
    "browser.sessionhistory.max_total_viewers": 0,  # Back loads the page anew, as in Chromium
    "remote.prefs.recommended": True,  # no updates, telemetry or welcome pages
}


def until(condition, seconds=60):
    """Return the first true value of ``condition()``."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("Firefox did not get there.")
        time.sleep(0.05)
    return value


class Firefox:
    """One tab. A message is its length in bytes, a colon, and JSON."""

    def __init__(self, stream):
        self.stream = stream
        self._receive()  # the greeting
        self.call("NewSession")

    def _receive(self):
        length = b"".join(iter(lambda: self.stream.read(1).strip(b":"), b""))
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        *_, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}", args=[])

    def goto(self, url):
        self.call("Navigate", url=url)

    def go_back(self):
        self.call("Back")

    def reload(self):
        self.call("Refresh")


@contextlib.contextmanager
def launch(program, profile):
    """Start ``program`` without a window, in the empty folder ``profile``."""
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = int(until(lambda: announced.exists() and announced.read_text()))
            with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            process.terminate()
