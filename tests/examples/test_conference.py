# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowencrypt and flowdecrypt with real Corosync, real video and several nodes."""

import itertools
import os
import signal

import cluster
from conference import ConferenceTest, now


class CallTest(ConferenceTest):
    def test_video_plays_through_every_change(self):
        nodes = self.start_cluster(4)
        everyone = list(map(self.member, ("ann", "bob", "cat", "dan"), nodes))
        ann, bob, cat, dan = everyone
        fay = self.member("fay", nodes[3])

        self.begin(ann, bob)
        self.assert_wrapped(ann, bob)
        self.join(cat, [ann, bob])
        self.join(dan, [ann, bob, cat])
        whole = now()
        self.change("refresh", lambda: bob.do("refresh"), everyone)
        # Enough of them that some packets are on their way during one.
        for member in everyone * 2:
            start = now()
            member.do("refresh")
            self.agree(everyone, start)
        self.assert_playing(everyone)
        for member in everyone:
            member.wait("sent", number=0)
        self.assert_nothing_lost([ann, bob])
        self.assert_nothing_lost(everyone, whole)

        sides = [ann, bob], [cat, dan]
        split = self.change(
            "partition", lambda: self.partition(nodes[:2], nodes[2:]), *sides
        )
        for one, other in itertools.product(*sides):
            self.assert_shut_out(one, other, split)
            self.assert_shut_out(other, one, split)
        merged = self.change("merge", lambda: [n.heal() for n in nodes], everyone)
        self.assert_nothing_lost(everyone, merged)

        three = [ann, bob, cat]
        self.change("kill", lambda: os.kill(dan.pid, signal.SIGKILL), three)
        self.join(fay, three)
        self.change("leave", lambda: fay.do("leave"), three)
        self.assert_nothing_lost(three, merged)
        self.leave_with_the_keys(cat, [ann, bob], nodes[3])

        self.assert_nothing_lost([ann, bob])
        self.assert_no_errors(ann, bob, cat, fay)

    def test_the_other_protocols_follow_joins_and_leaves(self):
        nodes = self.start_cluster(4)
        for self.protocol in "str", "gdh", "ckd", "bd":
            everyone = list(map(self.member, ("ann", "bob", "cat", "dan"), nodes))
            ann, bob, cat, dan = everyone
            self.begin(dan, ann, bob)
            self.join(cat, [dan, ann, bob])
            self.change("leave", lambda dan=dan: dan.do("leave"), [ann, bob, cat])
            self.leave_with_the_keys(cat, [ann, bob], nodes[3])
            self.assert_wrapped(ann, bob)
            self.assert_nothing_lost([ann, bob])
            self.assert_no_errors(*everyone)
            for member in everyone:
                member.stop()

    def test_outsiders_get_nothing_and_stall_nobody(self):
        nodes = self.start_cluster(4)
        ann, bob, cat = map(self.member, ("ann", "bob", "cat"), nodes)
        eve = self.member("eve", nodes[3], trusted=False)
        self.begin(ann, bob)

        eve.do("join")
        eve.do("talk")
        self.assertIn(eve.fingerprint[:8], ann.wait("warning")[0].text)
        self.bystander(nodes[3])
        self.assert_playing([ann, bob])
        self.join(cat, [ann, bob])
        self.change(
            "refresh among outsiders", lambda: ann.do("refresh"), [ann, bob, cat]
        )
        self.change("leave among outsiders", lambda: cat.do("leave"), [ann, bob])

        self.assert_nothing_lost([ann, bob])
        for member in ann, bob:
            self.assert_shut_out(eve, member, 0)
            self.assertEqual(member.numbers("decrypted", eve), set())
            for epoch in member.said("epoch"):
                self.assertNotIn(eve.fingerprint, epoch.members)
        for epoch in eve.said("epoch"):
            self.assertEqual(epoch.members, [eve.fingerprint])
        self.assert_no_errors(ann, bob, cat)

    def test_a_member_stops_when_its_corosync_dies(self):
        nodes = self.start_cluster(3)
        ann, bob, cat = map(self.member, ("ann", "bob", "cat"), nodes)
        self.begin(ann, bob, cat)

        self.change(
            "death of a Corosync",
            lambda: os.kill(nodes[2].corosync_pid, signal.SIGKILL),
            [ann, bob],
        )
        error = cat.wait("error")[0]
        self.assertRegex(error.text, "Corosync is lost.*systemctl start corosync")
        stopped = cat.stats()
        self.assert_shut_out(cat, ann, error.time)
        self.assertEqual(cat.stats().encrypted, stopped.encrypted)
        cat.do("leave")
        self.assert_nothing_lost([ann, bob])
        self.assert_no_errors(ann, bob)

    def test_a_group_stays_within_what_corosync_can_list(self):
        (node,) = self.start_cluster(1)
        ann, bob = self.member("ann", node), self.member("bob", node)
        self.crowd(node, 126)
        bystander = self.bystander(node)
        ann.do("join")
        bystander.wait("view", size=128)
        bob.do("join")
        self.assertRegex(bob.wait("error")[0].text, "already has the 128.*stop some")
        self.assertEqual(ann.said("error"), [])

        self.crowd(node, 1)
        self.assertRegex(ann.wait("error")[0].text, "withdrawn.*more than the 128")

    def test_without_corosync_the_error_says_how_to_start_it(self):
        ann = self.member("ann", cluster.Node(self, 1))
        ann.do("talk")
        ann.do("join")
        self.assertRegex(
            ann.wait("error")[0].text,
            "Corosync is not running.*systemctl start corosync",
        )
        ann.do("leave")
        self.assertEqual(ann.said("epoch"), [])
        self.assertEqual(ann.stats().encrypted, 0)


if __name__ == "__main__":
    cluster.main(elements=["srtpenc", "x264enc", "avdec_h264"])
