"""A real sshd on loopback, with its keys in one folder, behind a proxy that can delay, drop and stall connections."""

import os
import queue
import shlex
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

SERVER = """\
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/key.pub
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
AcceptEnv *
SetEnv HOME={folder}/home PATH={folder}/home/bin:/usr/bin:/bin
ForceCommand {folder}/login
"""

# A login that prints, as many do, and does not even end its line.
LOGIN = """\
#!/bin/sh
env >"$HOME/environment"
printf 'Welcome!\\n\\033[1m\\0 (base)'
exec "$SHELL" -c "$SSH_ORIGINAL_COMMAND"
"""

CLIENT = """\
Host locked
  IdentityFile {folder}/other_key
Host stranger
  UserKnownHostsFile /dev/null
Host * !locked
  IdentityFile {folder}/key
Host *
  HostName 127.0.0.1
  Port {port}
  IdentitiesOnly yes
  IdentityAgent none
  HostKeyAlias test
  UserKnownHostsFile {folder}/known_hosts
  GlobalKnownHostsFile /dev/null
"""


def unused_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def write_script(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


class Connection:
    def __init__(self, client: socket.socket, server: socket.socket, delay: float, fault: tuple[str, int] | None):
        self.ends = (client, server)
        self.delay, self.fault = delay, fault
        self.stalled = False
        self.sent = 0  # bytes, by the client
        for source, target in ((client, server), (server, client)):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            chunks: queue.Queue[tuple[float, bytes]] = queue.Queue()
            threading.Thread(target=self.read, args=(source, chunks), daemon=True).start()
            threading.Thread(target=self.write, args=(target, chunks), daemon=True).start()

    def read(self, source: socket.socket, chunks: "queue.Queue[tuple[float, bytes]]") -> None:
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                self.sent += len(chunk) if source is self.ends[0] else 0
                if self.fault and self.sent > self.fault[1]:
                    self.stalled = True
                    if self.fault[0] == "drop":
                        self.drop()
                chunks.put((time.monotonic() + self.delay, chunk))
        chunks.put((time.monotonic() + self.delay, b""))

    def write(self, target: socket.socket, chunks: "queue.Queue[tuple[float, bytes]]") -> None:
        with suppress(OSError):
            for due, chunk in iter(chunks.get, None):
                time.sleep(max(0, due - time.monotonic()))
                if self.stalled:
                    return
                if not chunk:
                    return target.shutdown(socket.SHUT_WR)
                target.sendall(chunk)

    def drop(self) -> None:
        for end in self.ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Server:
    """With `bin` first on PATH, `ssh` reaches it under any name. `locked` has no key for it, and `stranger` does not
    know its key."""

    def __init__(self, folder: Path, hone: str, client_options: str = "") -> None:
        self.folder, self.home, self.bin = folder, folder / "home", folder / "bin"
        self.round_trip = 0.0  # added to new connections, in seconds
        self.faults: list[tuple[str, int]] = []  # for the next connections: "drop" or "stall", after so many bytes
        self.connections: list[Connection] = []
        self._port = unused_port()
        self._listener = socket.create_server(("127.0.0.1", 0))

        for name in ("host_key", "key", "other_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
        (folder / "known_hosts").write_text("test " + (folder / "host_key.pub").read_text())
        (folder / "sshd_config").write_text(SERVER.format(folder=folder, port=self._port))
        client = CLIENT.format(folder=folder, port=self._listener.getsockname()[1])
        (folder / "ssh_config").write_text(client + client_options)
        write_script(folder / "login", LOGIN)
        write_script(self.bin / "ssh", f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/ssh_config "$@"\n')
        toolkit = f"export CUDA_HOME={shlex.quote(os.environ['CUDA_HOME'])}\n" if "CUDA_HOME" in os.environ else ""
        write_script(self.home / "bin/hone", f'#!/bin/sh\n{toolkit}exec {shlex.quote(hone)} "$@"\n')

        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # where root's sshd confines itself
        command = ["/usr/sbin/sshd", "-D", "-f", f"{folder}/sshd_config", "-E", f"{folder}/log"]
        self._daemon = subprocess.Popen(command)
        while not ((folder / "log").exists() and "listening" in (folder / "log").read_text()):
            if self._daemon.poll() is not None:
                raise RuntimeError("sshd did not start:\n" + (folder / "log").read_text())
            time.sleep(0.02)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                fault = self.faults.pop(0) if self.faults else None
                self.connections.append(Connection(client, server, self.round_trip / 2, fault))

    def stop(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for connection in self.connections:
            connection.drop()
        self._daemon.terminate()
        self._daemon.wait()
