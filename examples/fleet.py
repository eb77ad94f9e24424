#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Verifies a fleet of cameras, and serves their health for Prometheus.

Each line of the list has the name in a camera's certificate, and then its address:

  gate.cams.example  rtsp://192.0.2.7/stream
  yard.cams.example  udp://0.0.0.0:5004
"""

import argparse
import codecs
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import gi
from prometheus_client import REGISTRY, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst

RETRY_SECONDS = 5
REPEAT_SECONDS = 60
VERDICTS = (
    "unsigned",
    "malformed",
    "unknown-key",
    "wrong-signer",
    "wrong-chaining",
    "bad-signature",
    "stale",
    "replayed",
    "throttled",
    "unproved",
)
STATES = ("up", "starting", "never-started", "lost")
# From the field "certificate" of a message.
REFUSALS = {
    "revoked": "revoked",
    "issuer-revoked": "revoked",
    "expired": "expired",
    "issuer-expired": "expired",
    "crl-expired": "crl-expired",
    "wrong-name": "wrong-name",
    "refused": "refused",
}

said: dict[str, float] = {}


def say(who: str, text: str) -> None:
    """A camera that is down says the same at each retry."""
    now, line = time.monotonic(), f"{who}: {text}"
    for old in [old for old, at in said.items() if now - at > REPEAT_SECONDS]:
        del said[old]
    if line not in said:
        said[line] = now
        print(line if line.isprintable() else repr(line), file=sys.stderr, flush=True)


def read_list(path: Path) -> dict[str, str]:
    data = path.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    cameras: dict[str, str] = {}
    lines = data.decode("utf-16" if is_wide else "utf-8-sig").splitlines()
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        *names, address = line.rsplit(maxsplit=1)
        if not names or not address.startswith(("rtsp", "udp://")):
            raise ValueError(f"line {number} is not NAME and an rtsp: or udp: URI")
        if address.startswith("udp://") and not urlsplit(address).port:
            raise ValueError(f"line {number} has no port, as in udp://0.0.0.0:5004")
        if names[0] in cameras or address in cameras.values():
            raise ValueError(f"line {number} repeats a name or an address")
        cameras[names[0]] = address
    if not cameras:
        raise ValueError("it has no camera")
    return cameras


def trust(verifier: Gst.Element, options: argparse.Namespace) -> None:
    verifier.set_property("ca-file", options.ca)
    verifier.set_property("crl-file", options.crl)


def read_in_force(warning: Gst.Message) -> str | None:
    """Only a warning about the files says what is trusted meanwhile."""
    details = warning.parse_warning_details()
    return details.get_string("in-force") if details else None


class Files:
    """An idle verifier follows the CA and the list, whichever cameras are up."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.are_usable = True
        self.verifier = Gst.parse_launch("flowverify")
        trust(self.verifier, options)
        bus = Gst.Bus.new()
        self.verifier.set_bus(bus)
        if self.verifier.set_state(Gst.State.PAUSED) == Gst.StateChangeReturn.FAILURE:
            failure = bus.pop_filtered(Gst.MessageType.ERROR)
            self.verifier.set_state(Gst.State.NULL)
            sys.exit(failure.parse_error().gerror.message)
        bus.add_watch(GLib.PRIORITY_DEFAULT, self.hear)

    def hear(self, _bus: Gst.Bus, message: Gst.Message) -> bool:
        if message.type == Gst.MessageType.WARNING:
            if read_in_force(message) in ("previous", "nobody"):
                self.are_usable = False
            say("fleet", message.parse_warning().gerror.message)
        elif message.has_name("flowsig-reloaded"):
            self.are_usable = True
        return True

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "flowsig_files_usable", "Whether the CA and the CRL load", self.are_usable
        )
        expiry = self.verifier.get_property("expiry")
        for kind in filter(expiry.has_field, ("ca", "crl")):
            yield GaugeMetricFamily(
                f"flowsig_{kind}_expiry_timestamp_seconds",
                f"When the first {kind.upper()} expires",
                expiry.get_int64(kind)[1],
            )


class Camera:
    """It has a pipeline of its own, so that its errors stop no other."""

    def __init__(self, name: str, address: str, options: argparse.Namespace) -> None:
        self.name = name
        self.state = "starting"
        self.streams: set[tuple[int, str, int]] = set()
        self.expires: int | None = None
        self.is_rtsp = address.startswith("rtsp")
        self.is_stopped = False
        self.pipeline = Gst.parse_launch(
            "flowsrc name=source ! fakesink async=false"
            if self.is_rtsp
            else "udpsrc name=source caps=application/x-rtp "
            "! flowverify name=verifier ! fakesink async=false"
        )
        source = self.pipeline.get_by_name("source")
        source.set_property("uri", address)
        self.verifier = self.pipeline.get_by_name("verifier") or source
        trust(self.verifier, options)
        self.verifier.set_property("expected-name", name)
        self.verifier.set_property("stream-timeout", options.timeout)
        self.pipeline.get_bus().add_watch(GLib.PRIORITY_DEFAULT, self.hear)
        self.start()

    def start(self) -> None:
        self.is_stopped = False
        self.pipeline.set_state(Gst.State.PLAYING)

    def retry(self) -> None:
        self.streams.clear()
        self.go_down(None)
        if not self.is_stopped:
            self.is_stopped = True
            self.read_expiry()
            self.pipeline.set_state(Gst.State.READY)
            GLib.timeout_add_seconds(RETRY_SECONDS, self.start)

    def enter(self, state: str) -> None:
        if state != self.state:
            print(f"{self.name}: {state}", flush=True)
        self.state = state

    def go_down(self, refusal: str | None) -> None:
        # Anyone can send a refused certificate, so it only explains a silence.
        if self.streams:
            return
        if refusal:
            self.enter(REFUSALS.get(refusal, "refused"))
        elif self.state in ("starting", "up"):
            self.enter("lost" if self.state == "up" else "never-started")

    def follow(self, fields: Gst.Structure) -> None:
        stream = (
            fields.get_uint("track")[1],
            fields.get_string("proofs"),
            fields.get_uint("ssrc")[1],
        )
        if fields.has_name("flowsig-authentic"):
            self.streams.add(stream)
            self.enter("up")
        elif fields.has_name("flowsig-lost") or fields.has_name("flowsig-not-started"):
            self.streams.discard(stream)
            self.go_down(fields.get_string("certificate"))
            # A camera that has restarted knows nothing of our session.
            is_silent = fields.get_string("reason") == "silence"
            if self.is_rtsp and is_silent and not self.streams:
                self.retry()

    def hear(self, _bus: Gst.Bus, message: Gst.Message) -> bool:
        if message.type == Gst.MessageType.ELEMENT and not self.is_stopped:
            self.follow(message.get_structure())
        elif message.type == Gst.MessageType.WARNING:
            details = message.parse_warning_details() or Gst.Structure.new_empty("none")
            # What concerns the CA or the list is said once, by Files.
            if not read_in_force(message) and details.get_string("expiring") in (
                None,
                "certificate",
            ):
                say(self.name, message.parse_warning().gerror.message)
            if details.has_field("certificate"):
                self.go_down(details.get_string("certificate"))
        elif message.type == Gst.MessageType.ERROR:
            say(self.name, message.parse_error().gerror.message)
            self.retry()
        elif message.type == Gst.MessageType.EOS:
            self.retry()
        return True

    def read_expiry(self) -> int | None:
        """A camera that has expired is no longer heard, so its date is kept."""
        expiry = self.verifier.get_property("expiry")
        if expiry.has_field("certificate"):
            self.expires = expiry.get_int64("certificate")[1]
        return self.expires


class Health:
    def __init__(self, cameras: list[Camera]) -> None:
        self.cameras = cameras

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, text: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(
                f"flowsig_{name}", text, labels=["camera", *labels]
            )

        def counter(name: str, text: str, *labels: str) -> CounterMetricFamily:
            return CounterMetricFamily(
                f"flowsig_{name}", text, labels=["camera", *labels]
            )

        up = gauge("up", "Whether authentic media is arriving")
        states = gauge("state", "1 for the camera's state", "state")
        verified = counter("verified", "Packets or frames that verified")
        dropped = counter("dropped", "Packets or frames that did not", "verdict")
        expiry = gauge("certificate_expiry_timestamp_seconds", "When its chain expires")

        for camera in self.cameras:
            name, state = camera.name, camera.state
            stats = camera.verifier.get_property("stats")
            up.add_metric([name], state == "up")
            for other in dict.fromkeys((*STATES, *REFUSALS.values())):
                states.add_metric([name, other], other == state)
            verified.add_metric([name], stats.get_uint64("verified")[1])
            for verdict in VERDICTS:
                dropped.add_metric([name, verdict], stats.get_uint64(verdict)[1])
            if expires := camera.read_expiry():
                expiry.add_metric([name], expires)
        yield from (up, states, verified, dropped, expiry)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("list", type=Path, help="the file that lists the cameras")
    parser.add_argument("--ca", required=True, metavar="FILE", help="their issuer")
    parser.add_argument("--crl", metavar="FILE", help="its revocation list")
    parser.add_argument("--address", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=9464, help="default: %(default)s")
    parser.add_argument(
        "--timeout",
        type=int,
        default=5000,
        metavar="MS",
        help="how long a camera that is up may be silent; default: %(default)s",
    )
    options = parser.parse_args()
    if not 0 < options.timeout < 2**32 or not 0 < options.port < 2**16:
        parser.error("--timeout or --port is out of range")
    try:
        addresses = read_list(options.list)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot use {options.list}: {error}.")

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Gst.init(None)
    try:
        start_http_server(options.port, options.address)
    except OSError as error:
        sys.exit(
            f"Cannot listen on {options.address}:{options.port}: {error.strerror}."
        )
    REGISTRY.register(Files(options))
    REGISTRY.register(Health([Camera(*row, options) for row in addresses.items()]))
    print(f"Serving /metrics on {options.address}:{options.port}", flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    try:
        main()
    except GLib.Error as error:
        sys.exit(error.message)
