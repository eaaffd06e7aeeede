"""The few things that a reader does, in Chromium through Playwright and in Firefox through Marionette."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager


def anew(path, address=""):
    """An address that loads the file again, even if it is open."""
    return f"{path.as_uri()}?{time.monotonic_ns()}{address}"


def until(found):
    deadline = time.monotonic() + 60
    while not (value := found()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


class Chromium:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def open(self, path, address=""):
        self.page.goto(anew(path, address))

    def run(self, expression):
        return self.page.evaluate(expression)

    def click(self, selector, times=1):
        self.page.click(selector, click_count=times, force=True)

    def type(self, text, then=None):
        self.page.keyboard.insert_text(text)
        if then:
            self.page.keyboard.press(then)

    def download(self, selector):
        with self.page.expect_download() as download:
            self.click(selector)
        download.value.save_as(path := self.folder / download.value.suggested_filename)
        return path


class Firefox:
    """Playwright needs a Firefox of its own making. Marionette is built into every one."""

    def __init__(self, stream, folder):
        self.stream, self.folder = stream, folder
        self.receive()
        self.ask("NewSession")
        self.ask("SetWindowRect", width=1300, height=950)

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def ask(self, command, **given):
        message = json.dumps([0, 0, f"WebDriver:{command}", given]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, answer = self.receive()
        assert error is None, error
        return answer.get("value")

    def open(self, path, address=""):
        self.ask("Navigate", url=anew(path, address))

    def run(self, expression):
        return self.ask("ExecuteScript", script=f"return {expression}", args=[])

    def click(self, selector, times=1):
        element = self.ask("FindElement", using="css selector", value=selector)
        steps = [{"type": "pointerMove", "origin": element, "x": 0, "y": 0}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")] * times
        self.ask("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])
        self.ask("ReleaseActions")  # or the next click would count as a double one

    def type(self, text, then=None):
        keys = text + {"Enter": "\ue007", "Escape": "\ue00c", None: ""}[then]
        steps = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.ask("PerformActions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def download(self, selector):
        for earlier in self.folder.glob("*.csv"):
            earlier.unlink()
        self.click(selector)
        return until(lambda: [p for p in self.folder.glob("*.csv") if p.stat().st_size])[0]


@contextmanager
def firefox(program, folder):
    settings = {
        "marionette.port": 0,  # any that is free
        "browser.download.dir": str(folder),
        "browser.download.folderList": 2,
        "browser.download.alwaysOpenPanel": False,
        "fission.autostart": False,
        "dom.ipc.processPrelaunch.enabled": False,
    }
    (folder / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(own)});\n' for name, own in settings.items())
    )
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            told = folder / "MarionetteActivePort"
            port = int(until(lambda: told.exists() and told.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), 60) as link,
                link.makefile("rwb") as stream,
            ):
                yield Firefox(stream, folder)
        finally:
            process.terminate()
