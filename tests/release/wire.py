# SPDX-License-Identifier: LGPL-2.1-or-later
"""Keys and packets that cross from one library to the other."""

import itertools
import re
import time
from pathlib import Path
from typing import NamedTuple

import samples
from builds import Failure, load, members_of
from gi.repository import GLib

PACKETS = 150
# The microseconds between packets.
SPACING = 1000
# No receiver can verify the packets that come before the whole certificate.
LEAD_IN = 50
LEAD_IN_SPACING = 14000


class Flow(NamedTuple):
    key: str = "cam"
    # Calls of the signer's setters: each a name without "set_", and its arguments.
    settings: tuple = ()
    certified: bool = False
    context: str | None = None
    passphrase: str | None = None
    count: int = PACKETS
    age_seconds: int = 0

    @property
    def lead_in(self):
        return LEAD_IN if self.certified else 0

    def messages(self):
        return samples.packets(self.lead_in + self.count)


def list_choices():
    flowsig = load("Flowsig")
    return members_of(flowsig.Chaining), members_of(flowsig.Carriage)


def sign(flow):
    """Returns what to send: the time, the packet, and any detached proof."""
    flowsig = load("Flowsig")
    key = flowsig.Key.load_private(f"{flow.key}.key", flow.passphrase)
    if flow.certified:
        key = key.with_certificate(f"{flow.key}.crt")
    signer = flowsig.Signer.new(key, flow.context)
    for setter, *arguments in flow.settings:
        getattr(signer, f"set_{setter}")(*arguments)
    now, sent = int((time.time() - flow.age_seconds) * 1e6), []

    def collect():
        while packet := signer.pop():
            detached = packet.get_carriage() == flowsig.Carriage.DETACHED
            proof = packet.dup_proof().get_data() if detached else None
            sent.append((now, packet.dup_data().get_data(), proof))

    for index, message in enumerate(flow.messages()):
        now += LEAD_IN_SPACING if index < flow.lead_in else SPACING
        signer.push(GLib.Bytes(message), now)
        collect()
    signer.flush(now)
    collect()
    return sent


def verify(flow, sent):
    """Returns what is said of each authentic message, and the other verdicts."""
    flowsig = load("Flowsig")
    keyring = flowsig.Keyring.new()
    if flow.certified:
        keyring.load_issuers("ca.crt")
        keyring.set_expected_name(samples.NAME)
    else:
        keyring.load(f"{flow.key}.pub")
    verifier = flowsig.Verifier.new(keyring, flow.context)
    for setter, *arguments in flow.settings:
        if setter == "extension":
            verifier.set_extension_id(arguments[0])

    for now, data, proof in sent:
        if proof is None:
            verifier.push(GLib.Bytes(data), now)
        else:
            verifier.push_detached(GLib.Bytes(data), GLib.Bytes(proof), now)
    verifier.flush()

    authentic, others = {}, set()
    while packet := verifier.pop():
        verdict = flowsig.verdict_get_name(packet.get_verdict())
        if verdict == "authentic":
            signer = packet.get_signer()
            said = signer.get_fingerprint(), signer.get_name(), packet.get_time()
            authentic[packet.dup_data().get_data()] = said
        else:
            others.add(verdict)
    return authentic, sorted(others)


def describe_key(name, passphrase):
    key = load("Flowsig").Key.load_private(f"{name}.key", passphrase)
    sizes = key.get_bits(), key.get_levels(), key.get_signature_size()
    return (
        key.get_scheme(),
        key.get_fingerprint(),
        sizes,
        key.export_public().get_data(),
    )


def encrypt_key(name, copy):
    key = load("Flowsig").Key.load_private(f"{name}.key", None)
    Path(f"{copy}.key").write_bytes(key.export_private(samples.PASSPHRASE).get_data())


def with_losses(sent):
    """Single losses and a burst, so that codes and spare links are used."""
    end = len(sent)
    return [p for i, p in enumerate(sent) if i % 19 != 7 and not 90 < end - i < 95]


def cross(sender, receiver, flow, lossy=False):
    """The receiver must prove all that was sent, and all that the sender's own
    verifier proves, with the same signer and time."""
    sent = sender.call(sign, flow)
    for arrived in (sent, with_losses(sent)) if lossy else (sent,):
        expected, _ = sender.call(verify, flow, arrived)
        proved, verdicts = receiver.call(verify, flow, arrived)
        needed = flow.messages()[flow.lead_in :] if arrived is sent else []
        failed = {message for message in needed if message not in proved}
        failed |= {m for m, said in expected.items() if proved.get(m) != said}
        if failed:
            yield (
                f"{len(failed)} messages fail or differ when {len(arrived)} of "
                f"{len(sent)} arrive, with {verdicts}: {flow}"
            )


def cross_all(sender, receiver, flows, lossy=False):
    return [f for flow in flows for f in cross(sender, receiver, flow, lossy)]


def list_schemes(release):
    refusal = release.run("keygen", "--scheme=?", "none").stderr
    return re.search(r"choose one of (.*)", refusal)[1].split(", ")


def make_key(build, scheme, name):
    """Makes the smallest key. Returns why not, if this OpenSSL is too old for it."""
    if build.run("keygen", f"--scheme={scheme}", "--bits=2048", name).returncode:
        result = build.run("keygen", f"--scheme={scheme}", name)
        if result.returncode and "OpenSSL 3.5" not in result.stderr:
            raise Failure(f"In {build.name}: {result.stderr}")
        return result.stderr.strip() if result.returncode else None
    return None


def compare_keys(old, new, name, copy=None, passphrase=None):
    expected = old.call(describe_key, name, None)
    found = new.call(describe_key, copy or name, passphrase)
    return [] if found == expected else [f"{copy or name}: {found} is not {expected}"]


def check_scheme(old, new, scheme):
    if reason := make_key(old, scheme, scheme):
        yield f"{scheme} # SKIP {reason}", []
        return
    old.call(encrypt_key, scheme, f"{scheme}-locked")
    yield (
        f"its {scheme} key loads, plain and encrypted",
        compare_keys(old, new, scheme)
        + compare_keys(old, new, scheme, f"{scheme}-locked", samples.PASSPHRASE),
    )
    flows = [Flow(scheme, (("hash_size", size),), count=30) for size in (16, 32)]
    yield f"its {scheme} packets verify", cross_all(old, new, flows)

    make_key(new, scheme, f"{scheme}-new")
    flows = [Flow(key, count=75) for key in (scheme, f"{scheme}-new")]
    yield f"it verifies our {scheme} packets", cross_all(new, old, flows)


def mode_flows(chaining, carriages, count):
    for carriage, size, certified in itertools.product(
        carriages.values(), (16, 32), (False, True)
    ):
        settings = ("chaining", chaining), ("carriage", carriage), ("hash_size", size)
        yield Flow(settings=settings, certified=certified, count=count)


def rarer_flows(chainings):
    def linked(name, *settings):
        return ("chaining", chainings[name]), ("period", -1), *settings

    yield Flow(context="Tür 1")
    yield Flow("levels")
    yield Flow("locked", passphrase=samples.PASSPHRASE)
    yield Flow(settings=(("period", -1), ("max_block_size", 1024)), count=1100)
    for settings in (
        (("max_block_size", 1),),
        (("tree_degree", 5),),
        (("extension", 7, True),),
        (("extension", 200, False),),
        (("mutable_extensions", b"\3\5"),),
        linked("SAIDA", ("expected_loss", 50)),
        linked("EMSS", ("delivery", 1, 2, 8)),
        linked("EMSS", ("chain_parameters", b"\1\2\7")),
        linked("AUGMENTED_CHAIN", ("chain_parameters", b"\3\4")),
        linked("PIGGYBACK", ("chain_parameters", b"\2\3\1\2")),
    ):
        yield Flow(settings=settings)


def checks(old, new):
    for scheme in list_schemes(old):
        yield from check_scheme(old, new, scheme)

    chainings, carriages = old.call(list_choices)
    for name, chaining in chainings.items():
        # Its packets are slow to sign and to verify.
        count = 25 if name == "ONE_TIME_CHAIN" else PACKETS
        yield (
            f"its {name.lower()} packets verify in each carriage and hash size",
            cross_all(old, new, mode_flows(chaining, carriages, count), lossy=True),
        )
    yield (
        "its packets verify with rarer settings",
        cross_all(old, new, rarer_flows(chainings), lossy=True),
    )
    detached = (("carriage", carriages["DETACHED"]),)
    flows = Flow(certified=True), Flow(context="Tür 1"), Flow(settings=detached)
    yield (
        "it verifies our certificates, contexts and detached proofs",
        cross_all(new, old, flows),
    )
