"""Just enough of the DevTools protocol to drive Chromium over a pipe, with no open port."""

import json
import os
import subprocess
from itertools import count

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
CLIPBOARD = ["clipboardReadWrite", "clipboardSanitizedWrite"]
AS_A_USER = {"returnByValue": True, "awaitPromise": True, "userGesture": True}


class Browser:
    """One tab. `events` holds what the browser has reported since the page was opened."""

    def __init__(self, program, profile):
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads commands from descriptor 3 and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        command = [*shell, program, *FLAGS, *as_root, f"--user-data-dir={profile}"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ids, self._unread, self._session, self.events = count(1), b"", {}, []
        tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def send(self, method, **params):
        message = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != message["id"]:
            self.events.append(reply)
        assert "error" not in reply, reply
        return reply["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium has quit"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def open(self, path, width=1200, height=900, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale}
        self.send("Emulation.setDeviceMetricsOverride", **size, mobile=False)
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.reported("Page.loadEventFired"):
            self.events.append(self._receive())

    def reported(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, **AS_A_USER)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map(element => element.textContent.trim())")

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def type_into(self, selector, text):
        field = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{field}.focus(); {field}.select()")
        self.send("Input.insertText", text=text)

    def download(self, selector, folder):
        """Click, and return the file once the browser has written it."""
        self.send("Page.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self.events.clear()
        self.click(selector)
        while not any(e["state"] != "inProgress" for e in self.reported("Page.downloadProgress")):
            self.events.append(self._receive())
        return folder / self.reported("Page.downloadWillBegin")[0]["suggestedFilename"]

    def copy(self, selector):
        """Click, and return what the clipboard holds once the button has answered."""
        self.send("Browser.grantPermissions", permissions=CLIPBOARD)
        button = f"document.querySelector({json.dumps(selector)})"
        watch = f"new MutationObserver(() => done()).observe({button}, {{childList: true}})"
        self.evaluate(f"new Promise(done => {{ {watch}; {button}.click() }})")
        return self.evaluate("navigator.clipboard.readText()")

    def close(self):
        self._session = {}
        self.send("Browser.close")
        self._process.communicate()
