# SPDX-License-Identifier: LGPL-2.1-or-later
"""Drives call_member.py and cpg_bystander.py on a cluster, and checks what they say.

All times are from the machine's monotonic clock, which the namespaces share.
"""

import itertools
import json
import os
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from types import SimpleNamespace

import cluster
import harness
from harness import HERE

PATIENCE_SECONDS = 30
FRAME_SECONDS = 0.04
# More than from one key frame to the next.
ENOUGH_FRAMES = 4
ENOUGH_PACKETS = 5

now = time.monotonic


class Process:
    """Keeps the events that a program prints as JSON, by their kind."""

    def __init__(self, name, program):
        self.name = name
        self.program = program
        self.events = defaultdict(list)
        self.news = threading.Condition()
        self.ended = False
        self.reader = threading.Thread(target=self.read)
        self.reader.start()

    def read(self):
        for line in self.program.process.stdout:
            event = SimpleNamespace(**json.loads(line)) if line[0] == "{" else None
            if not event or not (hasattr(event, "ssrc") or event.event == "tick"):
                self.program.output += line
            with self.news:
                if event:
                    self.events[event.event].append(event)
                    self.news.notify_all()
        with self.news:
            self.ended = True
            self.news.notify_all()

    def stop(self):
        self.program.process.terminate()
        self.reader.join()

    def said(self, kind, since=0, **fields):
        with self.news:
            return [
                event
                for event in self.events[kind]
                if event.time > since and fields.items() <= vars(event).items()
            ]

    def wait_until(self, condition, what):
        with self.news:
            self.news.wait_for(lambda: condition() or self.ended, PATIENCE_SECONDS)
            if not condition():
                raise AssertionError(f"{self.name} never had {what}")

    def wait(self, kind, since=0, count=1, **fields):
        """Returns the first `count` such events."""
        self.wait_until(
            lambda: len(self.said(kind, since, **fields)) >= count,
            f"{count} of {kind} {fields}",
        )
        return self.said(kind, since, **fields)[:count]


class Member(Process):
    def __init__(self, name, program, ssrc, fingerprint):
        super().__init__(name, program)
        self.ssrc = ssrc
        self.fingerprint = fingerprint

    @property
    def pid(self):
        return self.wait("ready")[0].pid

    def do(self, command):
        self.wait("ready")
        self.await_answer(command, self.tell(command))

    def tell(self, command):
        """Returns how many answers to it there were before."""
        answers = len(self.events[command])
        os.write(self.program.process.stdin.fileno(), f"{command}\n".encode())
        return answers

    def await_answer(self, command, earlier):
        self.wait_until(
            lambda: len(self.events[command]) > earlier, f"an answer to {command}"
        )

    def epoch_with(self, members, since):
        """Waits until its latest epoch is a new one, of these members."""
        wanted = sorted(member.fingerprint for member in members)

        def latest():
            epochs = self.said("epoch", since)[-1:]
            return [epoch for epoch in epochs if sorted(epoch.members) == wanted]

        with self.news:
            self.wait_until(latest, f"an epoch of {[each.name for each in members]}")
            return latest()[0]

    def receive(self, sender, number):
        # In two steps, so that a failure tells the network's loss from the element's.
        self.wait("arrived", ssrc=sender.ssrc, number=number)
        return self.wait("decrypted", ssrc=sender.ssrc, number=number)[0]

    def stats(self):
        self.do("report")
        return self.said("stats")[-1]

    def numbers(self, kind, sender):
        return {event.number for event in self.said(kind, ssrc=sender.ssrc)}


class Metronome:
    """Has the members film a frame whenever all have caught up. On a busy machine
    the video slows down, where a free-running one would overflow their sockets."""

    def __init__(self):
        self.members = []
        self.stopped = threading.Event()
        self.thread = threading.Thread(target=self.run)
        self.thread.start()

    def run(self):
        while not self.stopped.wait(FRAME_SECONDS):
            asked = []
            # Members may be killed at any time. The test's own waits notice a stall.
            for member in self.members:
                with suppress(BrokenPipeError):
                    if member.events["join"] and not member.ended:
                        asked.append((member, member.tell("tick")))
            for member, earlier in asked:
                with suppress(AssertionError):
                    member.await_answer("tick", earlier)

    def stop(self):
        self.stopped.set()
        self.thread.join()


class ConferenceTest(cluster.ClusterTest):
    protocol = "tgdh"

    def setUp(self):
        super().setUp()
        (self.folder / "members").mkdir()
        self.ssrcs = itertools.count(1)
        self.metronome = Metronome()

    def tearDown(self):
        self.metronome.stop()

    def run_on(self, node, script, *arguments):
        return self.start(*node.enter, harness.PYTHON, HERE / script, *arguments)

    def member(self, name, node, trusted=True):
        """Starts one that has yet to join."""
        name = f"{name}-{self.protocol}"
        fingerprint, ssrc = self.keygen(name), next(self.ssrcs)
        if trusted:
            (self.folder / f"{name}.pub").rename(self.folder / f"members/{name}.pub")
        arguments = name, ssrc, self.protocol, harness.GROUP
        program = self.run_on(node, "call_member.py", *arguments)
        member = Member(name, program, ssrc, fingerprint)
        self.addCleanup(member.stop)
        self.metronome.members.append(member)
        return member

    def bystander(self, node):
        program = self.run_on(node, "cpg_bystander.py", self.protocol)
        bystander = Process("the bystander", program)
        self.addCleanup(bystander.stop)
        bystander.wait("view")
        return bystander

    def crowd(self, node, size):
        program = self.run_on(node, "cpg_bystander.py", self.protocol, size)
        crowd = Process("the crowd", program)
        self.addCleanup(crowd.stop)
        crowd.wait("crowd")

    def agree(self, members, since):
        """Waits for a new epoch that they share. Returns when the last had it."""
        while True:
            epochs = [member.epoch_with(members, since) for member in members]
            if len({epoch.id for epoch in epochs}) == 1:
                break
            # One change can bring two epochs, and some have only the first.
            behind, epoch = min(
                zip(members, epochs, strict=True), key=lambda pair: pair[1].number
            )
            behind.wait("epoch", epoch.time)
        for epoch in epochs:
            self.assertEqual(epoch.number, epochs[0].number)
            self.assertEqual(epoch.members, epochs[0].members)
        return max(epoch.time for epoch in epochs)

    def change(self, what, action, *sides):
        """After the action, each side has a new key, and video under it."""
        start = now()
        action()
        agreed = max(self.agree(side, start) for side in sides)
        took = f"{1000 * (agreed - start):.0f} ms"
        print(f"{self.protocol}, {what}: a new key in {took}", file=sys.__stdout__)
        for side in sides:
            for member in side:
                member.do("talk")
        self.assert_playing(*sides)
        return agreed

    def join(self, joiner, members):
        joiner.wait("ready")
        self.change("join", lambda: joiner.do("join"), [*members, joiner])

    def begin(self, *members):
        start = now()
        for member in members:
            member.do("join")
        self.agree(members, start)
        for member in members:
            member.do("talk")
        self.assert_playing(members)

    def assert_playing(self, *sides):
        start = now()
        for side in sides:
            for sender, receiver in itertools.permutations(side, 2):
                got = receiver.receive(sender, sender.wait("sent", start)[0].number)
                receiver.wait("frame", got.time, ENOUGH_FRAMES, ssrc=sender.ssrc)

    def assert_wrapped(self, *members):
        for sender, receiver in itertools.permutations(members, 2):
            for number in 65535, 0:
                receiver.receive(sender, number)

    def assert_nothing_lost(self, members, since=0):
        for sender, receiver in itertools.permutations(members, 2):
            sent = [packet.number for packet in sender.said("sent", since)]
            receiver.receive(sender, sent[-1])
            decrypted = receiver.said("decrypted", ssrc=sender.ssrc)
            self.assertCountEqual(
                [packet.number for packet in decrypted if packet.number in sent],
                sent,
                f"from {sender.name} to {receiver.name}",
            )

    def assert_shut_out(self, outsider, sender, since):
        """What is sent after that time reaches the outsider, to no avail."""
        last = sender.wait("sent", max(since, now()), ENOUGH_PACKETS)[-1].number
        # Once this has arrived, all before it have been tried.
        outsider.wait("arrived", ssrc=sender.ssrc, number=last)
        sent = {packet.number for packet in sender.said("sent", since)}
        self.assertEqual(
            sent & outsider.numbers("decrypted", sender),
            set(),
            f"from {sender.name} to {outsider.name}",
        )

    def leave_with_the_keys(self, leaver, members, node):
        """The leaver keeps its epoch's secret, and its flowdecrypt runs on."""
        everyone = [*members, leaver]
        self.change("refresh", lambda: leaver.do("keep-keys"), everyone)

        # The bystander sees each member answer the view. Until it is known to be
        # silent it also holds up the next key, which tempts them to use the old one.
        bystander = self.bystander(node)
        for member in members:
            bystander.wait("message", pid=member.pid)
        self.change(
            "leave beside a silent process",
            lambda: leaver.do("hang-up-on-corosync"),
            members,
        )
        view = bystander.wait("view", count=2)[1]
        self.assertEqual(view.size, len(members) + 1)
        for member in members:
            answer = bystander.wait("message", view.time, pid=member.pid)[0]
            self.assert_shut_out(leaver, member, answer.time)
        # An error would mean that it had found out, and wiped them.
        self.assertEqual(leaver.said("error"), [])
        bystander.stop()

    def assert_no_errors(self, *members):
        for member in members:
            self.assertEqual(member.said("error"), [])
            self.assertEqual(member.stats().failed, 0)
