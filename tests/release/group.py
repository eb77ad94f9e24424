# SPDX-License-Identifier: LGPL-2.1-or-later
"""Groups in which some members run the release and the rest this build.

Time stands still, so no timeout can come to a group's rescue.
"""

import collections
import itertools
from pathlib import Path

from builds import Failure, load, members_of
from gi.repository import GLib

MEMBERS = range(5)
# Who runs the release. Of any two members, each is old while the other is new.
MIXES = ({0, 2, 4}, {1, 3, 4}, {0, 3}, {1, 2})
MAX_MESSAGES_EACH = 20
NOW = 1

# In a worker: its members, by address.
groups = {}


def list_protocols():
    return members_of(load("Flowsig").GroupProtocol)


def make_keys():
    for address in MEMBERS:
        key = load("Flowsig").Key.generate("ecdsa-p256", 0)
        Path(f"member{address}.key").write_bytes(key.export_private(None).get_data())
        Path(f"member{address}.pub").write_bytes(key.export_public().get_data())


def keyring_of(addresses):
    keyring = load("Flowsig").Keyring.new()
    for address in addresses:
        keyring.load(f"member{address}.pub")
    return keyring


def start(address, protocol):
    flowsig = load("Flowsig")
    key = flowsig.Key.load_private(f"member{address}.key", None)
    keyring = keyring_of(MEMBERS)
    groups[address] = flowsig.Group.new("call", protocol, key, keyring, address + 1)


def set_view(address, view):
    groups[address].set_view([other + 1 for other in view], NOW)


def refresh(address):
    groups[address].refresh(NOW)


def trust(address, trusted):
    groups[address].set_keyring(keyring_of(trusted), NOW)


def pop_all(address):
    return [(address, sent.get_data()) for sent in iter(groups[address].pop, None)]


def exchange(addresses, messages):
    """Delivers the messages to each member, and returns what the members send."""
    sent = []
    for address in addresses:
        sent += pop_all(address)
        for sender, message in messages:
            groups[address].push(sender + 1, GLib.Bytes(message), NOW)
            sent += pop_all(address)
    return sent


def describe(address):
    """A member's epoch as its number, id, members and keys, or why it has none."""
    group = groups[address]
    epoch = group.get_epoch()
    if not epoch or group.get_deadline() >= 0:
        return f"waits for a timeout ({group.get_problem()})"
    places = range(epoch.get_size())
    return (
        epoch.get_number(),
        bytes(epoch.get_id()).hex(),
        tuple(epoch.get_member(i).get_fingerprint()[:8] for i in places),
        tuple(
            epoch.derive(i, GLib.Bytes(b"test"), 16).get_data().hex() for i in places
        ),
    )


class Conference:
    """The transport, which gives all members of a view their messages in one order."""

    def __init__(self, builds, protocol):
        self.builds = builds
        self.protocol = protocol
        self.keys = set()
        self.history = []
        self.restart(*MEMBERS)

    def tell(self, addresses, function, *arguments):
        self.history.append(f"{function.__name__}{arguments} at {list(addresses)}")
        for address in addresses:
            self.builds[address].call(function, address, *arguments)

    def fail(self, *lines):
        raise Failure("\n".join([*lines, "after:", *self.history[-4:]]))

    def carry(self, view, rounds=None):
        """Returns once nothing more is sent, or with the later rounds lost."""
        sides = collections.defaultdict(list)
        for address in view:
            sides[self.builds[address]].append(address)
        messages, total = [], 0
        for _ in range(rounds) if rounds else itertools.count():
            answers = [b.call(exchange, side, messages) for b, side in sides.items()]
            messages = sorted(itertools.chain(*answers), key=lambda sent: sent[0])
            if not messages:
                return
            total += len(messages)
            if total > MAX_MESSAGES_EACH * len(view):
                self.fail(f"no rest after {total} messages")

    def agree(self, view, members=None):
        self.carry(view)
        members = members or view
        epochs = {
            address: self.builds[address].call(describe, address) for address in members
        }
        epoch = epochs[members[0]]
        if isinstance(epoch, str) or any(other != epoch for other in epochs.values()):
            self.fail(*(f"member {address}: {e}" for address, e in epochs.items()))
        *_, fingerprints, keys = epoch
        if len(fingerprints) != len(members) or self.keys & set(keys):
            self.fail(f"the epoch has the wrong members, or an earlier key: {epoch}")
        self.keys.update(keys)

    def restart(self, *addresses):
        self.tell(addresses, start, self.protocol)

    def split_into(self, *views):
        for view in views:
            self.tell(view, set_view, view)
            self.agree(view)


def play(conference):
    everyone = list(MEMBERS)
    for size in everyone:
        conference.split_into(everyone[: size + 1])

    # Each leaves and comes back, and so moves to another place in the trees.
    for address in (4, 0, 2, 1, 3):
        conference.split_into([other for other in everyone if other != address])
        conference.restart(address)
        conference.split_into(everyone)
    for address in everyone:
        conference.tell([address], refresh)
        conference.agree(everyone)

    for parts in (([0, 1], [2, 3, 4]), ([0, 2, 4], [1, 3]), ([0, 3], [1, 4], [2])):
        conference.split_into(*parts)
        conference.split_into(everyone)

    # A leave and a join at once, and then a change in the middle of an agreement.
    conference.split_into([0, 1, 2, 3])
    conference.split_into([1, 2, 3, 4])
    conference.tell(everyone, set_view, everyone)
    conference.carry(everyone, rounds=2)
    conference.split_into([0, 1, 3, 4])
    conference.split_into(everyone)

    # One is expelled, though it stays in the view.
    rest = [0, 2, 3, 4]
    conference.tell(rest, trust, rest)
    conference.agree(everyone, members=rest)


def checks(old, new):
    old.call(make_keys)
    for name, protocol in old.call(list_protocols).items():
        faults = []
        for mix in MIXES:
            builds = [old if address in mix else new for address in MEMBERS]
            try:
                play(Conference(builds, protocol))
            except Failure as failure:
                faults += [f"with members {mix} old:", *str(failure).splitlines()]
        yield f"old and new members agree in {name.lower()}", faults
