"""A real Slurm of one node, which listens on loopback only and keeps all of its files in one folder."""

import os
import pwd
import signal
import socket
import subprocess
from pathlib import Path

from remote import eventually

CONFIG = """\
ClusterName=hone
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MessageTimeout=60
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
"""


def free_ports() -> list[int]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return [first.getsockname()[1], second.getsockname()[1]]


class Cluster:
    def __init__(self, folder: Path) -> None:
        host = socket.gethostname().split(".")[0]
        user = pwd.getpwuid(os.getuid()).pw_name
        (folder / "slurm.conf").write_text(CONFIG.format(host=host, ports=free_ports(), user=user, folder=folder))
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("SLURM", "SBATCH"))
        }
        self.environment["SLURM_CONF"] = str(folder / "slurm.conf")
        with (folder / "log").open("w") as log:
            self.daemons = [
                subprocess.Popen([f"/usr/sbin/{name}", "-D"], env=self.environment, cwd=folder, stdout=log, stderr=log)
                for name in ("slurmctld", "slurmd")
            ]
        try:
            eventually(lambda: "idle" in self.call("sinfo", "--noheader", "--format=%t"), 60)
        except TimeoutError:
            self.stop()
            raise RuntimeError("Slurm did not start:\n" + (folder / "log").read_text()) from None

    def call(self, *command: str) -> str:
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False).stdout

    def jobs(self, states: str = "PENDING,RUNNING,SUSPENDED,COMPLETING") -> list[str]:
        return self.call("squeue", "--noheader", "--format=%i", f"--states={states}").split()

    def processes(self, job: str) -> list[int]:
        """The processes of a job, which are the descendants of its slurmstepd."""
        rows = [line.split() for line in self.call("scontrol", "listpids", job).splitlines()[1:]]
        return [int(row[0]) for row in rows if row and row[0].isdigit()]

    def stop(self) -> None:
        for daemon in self.daemons:
            daemon.send_signal(signal.SIGTERM)
        for daemon in self.daemons:
            daemon.wait()
