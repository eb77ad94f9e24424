# SPDX-License-Identifier: LGPL-2.1-or-later
"""Corosync on a network of the test's own, with a namespace for each node.

Clients find Corosync through an abstract socket, which belongs to the network
namespace. Its files go to a /run and a /dev/shm that only the node can see. So
nothing here can reach the machine's Corosync, or outlive the test.
"""

import os

import harness

# A user's PATH often lacks these.
os.environ["PATH"] += ":/usr/sbin:/sbin"
# A cluster serves a whole story, which a busy machine draws out.
harness.LIFETIME_SECONDS = 300

COROSYNC_PORT = 5405
# A node that gets no CPU for this long is taken for dead. A partition is noticed
# after 2.2 times as long.
TOKEN_MS = 2000
PRIVATE_FILES = "mount -t tmpfs run /run && mount -t tmpfs shm /dev/shm"
FILTER = (
    "nft add table ip cut && "
    "nft 'add chain ip cut in { type filter hook input priority 0; }'"
)
CONFIGURATION = """
totem {{
  version: 2
  cluster_name: test
  token: {token}
  token_coefficient: 0
  interface {{
    linknumber: 0
    knet_ping_interval: 100
    knet_ping_timeout: {token}
  }}
}}
system {{
  sched_rr: no
  move_to_root_cgroup: no
  allow_knet_handle_fallback: yes
  state_dir: /run
}}
logging {{
  to_stderr: yes
  to_syslog: no
  logfile_priority: notice
  blackbox: off
}}
nodelist {{
{nodes}
}}
"""
NODE = "node {{\n nodeid: {0.number}\n ring0_addr: {0.address}\n}}"


class Node:
    def __init__(self, test, number):
        self.test = test
        self.number = number
        self.address = f"192.0.2.{number}"
        self.enter = (*test.plug_in(number, "--mount"), f"--wd={test.folder}")
        self.configure(PRIVATE_FILES, FILTER, "ip link set lo up")

    def configure(self, *commands):
        self.test.configure(self.enter, *commands)

    def start_corosync(self):
        script = 'echo $$; exec corosync -f -c "$PWD/corosync.conf"'
        self.corosync = self.test.start(*self.enter, "sh", "-c", script)
        self.corosync_pid = int(self.corosync.expect(r"^\d+$")[0])

    def await_cluster(self, size):
        self.corosync.expect(rf"Sync members\[{size}\]")
        self.corosync.expect("ready to provide service")

    def ignore_corosync_of(self, nodes):
        """Media still gets through, so that only keys keep the two sides apart."""
        rule = f"nft add rule ip cut in udp dport {COROSYNC_PORT} ip saddr {{}} drop"
        self.configure(*(rule.format(node.address) for node in nodes))

    def heal(self):
        self.configure("nft flush chain ip cut in")


class ClusterTest(harness.NetworkTest):
    def start_cluster(self, size):
        nodes = [Node(self, number + 1) for number in range(size)]
        (self.folder / "corosync.conf").write_text(
            CONFIGURATION.format(
                token=TOKEN_MS, nodes="\n".join(map(NODE.format, nodes))
            )
        )
        for node in nodes:
            node.start_corosync()
        for node in nodes:
            node.await_cluster(size)
        return nodes

    def partition(self, one_side, other_side):
        for node in one_side:
            node.ignore_corosync_of(other_side)
        for node in other_side:
            node.ignore_corosync_of(one_side)


def main(**needs):
    """Like harness.main(), for tests that need Corosync and namespaces."""
    harness.require_namespaces(f"{PRIVATE_FILES} && {FILTER}", "--mount")
    harness.main(commands=["corosync", "nsenter"], **needs)
