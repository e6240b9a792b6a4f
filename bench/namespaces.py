"""Several hosts on one machine: network namespaces on a bridge, which mpirun reaches without ssh.

The namespaces have no names and no link to the machine's own network, and end with their last process.
"""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LAUNCH_SCRIPT = Path(__file__).resolve().parents[1] / "launch" / "hosts.sh"
SUBNET = "10.77.0"


class Unavailable(Exception):
    """Namespaces cannot be made here, as without root or iproute2."""


def inside(holder: int) -> list[str]:
    return ["nsenter", "--target", str(holder), "--net", "--uts"]


def run_inside(holder: int, command: str) -> None:
    subprocess.run([*inside(holder), "sh", "-ec", command], check=True, capture_output=True, text=True)


def processes_beside(holder: int) -> list[int]:
    """The other processes in the network namespace of this one."""
    namespace = os.readlink(f"/proc/{holder}/ns/net")
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(process / "ns/net") == namespace and int(process.name) != holder:
                found.append(int(process.name))
    return found


@contextlib.contextmanager
def namespace(name: str) -> Iterator[int]:
    """The id of a process that holds a new namespace open."""
    command = ["unshare", "--net", "--uts", "sh", "-ec", f"hostname {name}; echo ready; exec cat"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as holder:
        if holder.stdout is None or holder.stdout.readline() != "ready\n":
            raise Unavailable(holder.communicate()[1].strip())
        try:
            yield holder.pid
        finally:
            for process in processes_beside(holder.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)


@dataclass(frozen=True)
class Hosts:
    switch: int
    holders: list[int]
    folder: Path

    def command(self, arguments: list[str], slots: list[int], options: tuple[str, ...] = ()) -> list[str]:
        """Runs the launch script on the first host, with so many ranks on each."""
        host_file = self.folder / "hosts.txt"
        host_file.write_text("".join(f"{SUBNET}.{i + 1} slots={count}\n" for i, count in enumerate(slots)))
        agent = self.folder / "enter"
        settings = [f"OMPI_MCA_plm_rsh_agent={agent}", f"PRTE_MCA_plm_ssh_agent={agent}"]  # Open MPI 4, and 5
        settings += ["SHARDBOOST_NETWORK=eth0", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader,tcp"]
        script = [str(LAUNCH_SCRIPT), *options, str(host_file)]
        return [*inside(self.holders[0]), "env", *settings, *script, *arguments]

    def set_link(self, host: int, works: bool) -> None:
        """The host is not told: its packets just stop arriving."""
        run_inside(self.switch, f"ip link set port{host} {'master bridge0' if works else 'nomaster'}")

    def limit_rate(self, megabits: int) -> None:
        for holder in self.holders:
            run_inside(
                holder, f"tc qdisc replace dev eth0 root tbf rate {megabits}mbit burst 128kb latency 50ms"
            )


def connect(hosts: Hosts) -> None:
    run_inside(hosts.switch, "ip link add bridge0 type bridge; ip link set bridge0 up")
    entries = ""
    for i, holder in enumerate(hosts.holders):
        pair = f"ip link add port{i} type veth peer name eth0 netns {holder}"
        run_inside(hosts.switch, f"{pair}; ip link set port{i} master bridge0 up")
        run_inside(
            holder, f"ip address add {SUBNET}.{i + 1}/24 dev eth0; ip link set eth0 up; ip link set lo up"
        )
        entries += f'{SUBNET}.{i + 1}) shift; exec {" ".join(inside(holder))} sh -c "$*" >/dev/null 2>&1;;\n'
    agent = hosts.folder / "enter"
    agent.write_text(f"#!/bin/sh\ncase $1 in\n{entries}esac\nexit 255\n")
    agent.chmod(0o755)


@contextlib.contextmanager
def made_hosts(count: int, folder: Path) -> Iterator[Hosts]:
    """They are called host0, host1 and so on. `folder` takes two small files."""
    with contextlib.ExitStack() as stack:
        try:
            switch = stack.enter_context(namespace("switch"))
            hosts = Hosts(switch, [stack.enter_context(namespace(f"host{i}")) for i in range(count)], folder)
            connect(hosts)
        except FileNotFoundError as error:
            raise Unavailable(str(error)) from error
        except subprocess.CalledProcessError as error:
            raise Unavailable(error.stderr.strip()) from error
        yield hosts
