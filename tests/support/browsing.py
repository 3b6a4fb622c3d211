"""Chromium and nginx, for the tests of pages."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
from polling import until

_NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp;
  fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  server {{
    listen 127.0.0.1:{port};
    {location}
  }}
}}
"""


def program(*names):
    """The first that is installed. CI must have one."""
    folders = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    found = next(filter(None, (shutil.which(name, path=folders) for name in names)), None)
    if not found or os.name != "posix":
        give_up = pytest.fail if os.environ.get("ONEBIT_REQUIRE_PROGRAMS") else pytest.skip
        give_up(f"needs {names[0]} on PATH, and a POSIX system")
    return found


class Browser:
    """One tab, driven by the DevTools protocol over a pipe."""

    def __init__(self, process):
        self.events, self._process, self._unread, self._calls, self._tab = [], process, b"", 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self._tab = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params} | self._tab
        os.write(self._process.stdin.fileno(), json.dumps(message).encode() + b"\0")
        while (reply := self._next()).get("id") != self._calls:
            pass
        return reply["result"]

    def open(self, url, width=1200, theme="light"):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False
        )
        self.events.clear()
        self.call("Page.navigate", url=url)
        self.await_load()

    def click(self, selector):
        """Of something that leads to another page."""
        self.events.clear()
        self.value(f"document.querySelector({selector!r}).click()")
        self.await_load()

    def await_load(self):
        while not self.seen("Page.loadEventFired"):
            self._next()

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def each(self, selector, member="textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(each => each.{member})")

    def theme(self):
        """What the page looks like, provided that its text stands out."""
        paper, ink = (
            int(self.value(f"getComputedStyle(document.body).{part}.match(/[0-9]+/)[0]"))
            for part in ("backgroundColor", "color")
        )
        return "dark" if ink - paper > 150 else "light" if paper - ink > 150 else None

    def _next(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], 60)[0], "Chromium does not answer"
            more = os.read(self._process.stdout.fileno(), 2**20)
            assert more, "Chromium has ended"
            self._unread += more
        message, self._unread = self._unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]


@contextmanager
def chromium(profile):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync remote-debugging-pipe" + " no-sandbox" * (
        os.geteuid() == 0
    )
    command = [
        program("chromium", "chromium-browser"),
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={profile}",
        "about:blank",
    ]
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command]
    with subprocess.Popen(
        piped, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            yield Browser(process)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def nginx(folder, location):
    """Gives the address of an nginx with this one `location` block."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "nginx.conf").write_text(_NGINX.format(port=port, location=location))

    def is_listening():
        assert process.poll() is None, "nginx has ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            until(is_listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def assert_harmless(browser, origin):
    """The dashboard's page has run and fetched nothing, and fits its window."""
    assert browser.value("window.injected") is None
    assert browser.each("script, img, b, iframe, [style], [src]") == []
    requests = {each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")}
    assert requests - {"data:,"} == {browser.value("location.href")}
    assert browser.value("location.href").startswith(origin)
    assert browser.seen("Log.entryAdded") == []  # A breach of the page's policy would be logged.
    assert browser.value("getComputedStyle(document.body).maxWidth") != "none"
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")
