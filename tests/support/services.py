"""Programs that run beside a test, on loopback."""

import getpass
import os
import queue
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

PATIENCE = 60


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Service:
    """Its standard output and standard error come as one stream of lines."""

    def __init__(self, *words, env=None):
        self.process = subprocess.Popen(
            [str(word) for word in words],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
        self.lines, self.seen = queue.Queue(), []
        threading.Thread(target=self.read, daemon=True).start()

    def read(self):
        with self.process.stdout as output:
            for line in output:
                self.lines.put(line)

    def wait_for(self, text, patience=PATIENCE):
        """The next line that has the text."""
        deadline = time.monotonic() + patience
        try:
            while True:
                self.seen.append(self.lines.get(timeout=max(deadline - time.monotonic(), 0)))
                if text in self.seen[-1]:
                    return self.seen[-1]
        except queue.Empty:
            raise AssertionError(f"no {text!r} after: {''.join(self.seen[-10:])}") from None

    def resident_mib(self):
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGESIZE") / 2**20

    def stop(self, how=signal.SIGKILL):
        if self.process.poll() is None:
            os.killpg(self.process.pid, how)
        return self.process.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def start_broker(port, folder, rules="allow_anonymous true"):
    settings = folder / "mosquitto.conf"
    settings.write_text(f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\n{rules}\n")
    broker = Service("/usr/sbin/mosquitto", "-c", settings)
    broker.wait_for("running")
    return broker


def subscribe(port, *options, topic="yard/gate"):
    command = ("mosquitto_sub", "-d", "-h", "127.0.0.1", "-p", port, "-t", topic, *options)
    subscriber = Service("stdbuf", "-oL", *command)
    subscriber.wait_for("SUBACK")
    return subscriber
