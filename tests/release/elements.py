# SPDX-License-Identifier: LGPL-2.1-or-later
"""The elements: what they declare, and what they post, count and attach when run."""

import re

import samples
import wire
from builds import PATIENCE_SECONDS, load, lost
from gi.repository import GObject

RTP = "application/x-rtp,media=audio,clock-rate=8000,encoding-name=L16,payload=96"
SIGN = "flowsign key-file=cam.key"
# On a busy machine, a packet may wait long for the next.
VERIFY = "flowverify key-file=cam.pub max-hold=60000"
MEMBER = "transport=in-process group=call key-file=cam.key trusted-file=cam.pub"
# A field that only the plugin can read.
PRIVATE_FIELD = "private-state"


def start(path):
    """Loads the plugin, and returns its factories."""
    gst = load("Gst")
    gst.init(None)
    plugin = gst.Plugin.load_file(str(path))
    if not path.samefile(plugin.get_filename()):
        raise RuntimeError(f"{plugin.get_filename()} was loaded in place of {path}")
    return gst.Registry.get().get_feature_list_by_plugin(plugin.get_name())


def show(value):
    """Leaves out an enumeration's description, which may be reworded."""
    return getattr(value, "value_nick", repr(value))


def property_facts(spec):
    gst = load("Gst")
    yield f"is a {spec.value_type.name}"
    for flag in ("READABLE", "WRITABLE"):
        if spec.flags & getattr(GObject.ParamFlags, flag):
            yield f"is {flag.lower()}"
    if not spec.flags & GObject.ParamFlags.CONSTRUCT_ONLY:
        yield "is not construct-only"
    # Each state implies the ones before it.
    states = ["READY", "PAUSED", "PLAYING"]
    while states and not spec.flags & getattr(gst, f"PARAM_MUTABLE_{states[-1]}"):
        states.pop()
    yield from (f"is mutable in {state}" for state in states)
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        for number, value in spec.enum_class.__enum_values__.items():
            yield f"has the value {number}, {value.value_nick}"
    yield f"has the default {show(getattr(spec, 'default_value', None))}"


def class_facts(element):
    gtype = element.__gtype__
    yield f"is a {gtype.name}"
    while gtype != GObject.TYPE_OBJECT:
        yield from (f"implements {interface.name}" for interface in gtype.interfaces)
        for signal in map(GObject.signal_query, GObject.signal_list_ids(gtype)):
            kind = (
                "action"
                if signal.signal_flags & GObject.SignalFlags.ACTION
                else "signal"
            )
            types = [t.name for t in signal.param_types]
            yield f"has the {kind} {signal.signal_name}{types}: {signal.return_type.name}"
        gtype = gtype.parent
        if not gtype.name.startswith("GstFlow"):
            yield f"is a {gtype.name}"


def declare(path):
    """Returns the facts, and apart from them what may widen: ranges and caps."""
    facts, ranges, caps = set(), {}, {}
    for factory in start(path):
        name, element = factory.get_name(), factory.create("element")
        facts.add(
            f"{name} is in {factory.get_plugin_name()}, of rank {factory.get_rank()}"
        )
        facts |= {f"{name} {fact}" for fact in class_facts(element)}
        for pad in factory.get_static_pad_templates():
            where = f"{name}.{pad.name_template}"
            facts.add(
                f"{where} is {pad.direction.value_nick}, {pad.presence.value_nick}"
            )
            caps[where] = pad.get_caps().to_string()
        for spec in element.list_properties():
            where = f"{name}:{spec.name}"
            facts |= {f"{where} {fact}" for fact in property_facts(spec)}
            if hasattr(spec, "minimum"):
                ranges[where] = spec.minimum, spec.maximum
            if spec.flags & GObject.ParamFlags.READABLE and spec.name != "stats":
                facts.add(f"{where} starts as {show(element.get_property(spec.name))}")
    return facts, ranges, caps


def narrowed(old_ranges, ranges, old_caps, caps):
    parse = load("Gst").Caps.from_string
    return [
        f"{where} went from {least, most} to {ranges[where]}"
        for where, (least, most) in old_ranges.items()
        if where in ranges and (ranges[where][0] > least or ranges[where][1] < most)
    ] + [
        f"{where} went from {text} to {caps[where]}"
        for where, text in old_caps.items()
        if where in caps and not parse(text).is_subset(parse(caps[where]))
    ]


def structure_facts(structure):
    """Names and types, with the values that are words and the counters that count."""
    name = structure.get_name()
    for field in map(structure.nth_field_name, range(structure.n_fields())):
        kind = structure.get_field_type(field).name
        if field == PRIVATE_FIELD:
            continue
        yield f"{name} has {field}, a {kind}"
        if kind == "gchararray" and field != "id":
            yield f"{name} has {field}={structure.get_string(field)}"
        elif kind in ("guint", "guint64") and structure.get_value(field) > 0:
            yield f"{name} has {field} above 0"
        elif kind == "GstValueArray":
            yield f"{name} has {field}={structure.get_array(field)[1].get_nth(0)},..."


def message_facts(message):
    types = load("Gst").MessageType
    if message.type == types.ELEMENT:
        yield from structure_facts(message.get_structure())
    elif message.type in (types.WARNING, types.ERROR):
        kind = types.get_name(message.type)
        error, _ = getattr(message, f"parse_{kind}")()
        yield f"{kind} {error.code} of {error.domain}"
        if details := getattr(message, f"parse_{kind}_details")():
            yield from (f"{kind}: {fact}" for fact in structure_facts(details))


def play(path, description, packets, awaited=None):
    """Sends packets through elements, and waits for the message named `awaited`
    before it ends the stream. Returns the facts, and the packets that came out."""
    gst = load("Gst")
    start(path)
    pipeline = gst.parse_launch(
        f"appsrc name=in format=time caps={RTP} ! {description} ! "
        "fakesink name=out signal-handoffs=true async=false"
    )
    source, facts, output = pipeline.get_by_name("in"), set(), []

    def take(_sink, buffer, pad):
        output.append(buffer.extract_dup(0, buffer.get_size()))
        if meta := buffer.get_custom_meta("FlowsigMeta"):
            facts.update(structure_facts(meta.get_structure().copy()))
        caps = pad.get_current_caps().get_structure(0)
        facts.update(f"the caps: {fact}" for fact in structure_facts(caps))

    def wait_for(name):
        while message := pipeline.get_bus().timed_pop(
            PATIENCE_SECONDS * gst.SECOND // 4
        ):
            facts.update(message_facts(message))
            if message.type in (gst.MessageType.EOS, gst.MessageType.ERROR):
                return
            if name and message.has_name(name):
                return

    pipeline.get_by_name("out").connect("handoff", take)
    if pipeline.set_state(gst.State.PLAYING) != gst.StateChangeReturn.FAILURE:
        for packet in packets:
            source.emit("push-buffer", gst.Buffer.new_wrapped(packet))
        if awaited:
            wait_for(awaited)
        source.emit("end-of-stream")
    wait_for(None)
    for element in pipeline.children:
        if element.get_factory().get_plugin_name() == "flowsig":
            facts.update(structure_facts(element.get_property("stats")))
    pipeline.set_state(gst.State.NULL)
    return facts, output


def scenes(release):
    """Yields the arguments of play() that bring out each message, field and verdict."""

    def signed(**flow):
        return [data for _, data, _ in release.call(wire.sign, wire.Flow(**flow))]

    chainings, _ = release.call(wire.list_choices)
    plain, genuine = samples.packets(100), signed()
    chain = signed(settings=(("chaining", chainings["HASH_CHAIN"]),))
    certified = signed(certified=True)
    mark = f"{VERIFY} on-failure=mark"
    watch = "stream-timeout=100"

    yield f"{SIGN} max-packet-size=1000", [*plain, b"not RTP"]
    yield f"{SIGN} chaining=emss ! {VERIFY}", plain
    yield "flowsign key-file=absent", []
    yield "flowsign key-file=locked.key", []
    yield "flowverify", []
    yield f"{VERIFY} {watch}", genuine, "flowsig-lost"
    yield f"flowverify ca-file=ca.crt {watch}", certified, "flowsig-lost"
    yield "flowverify key-file=levels.pub verify-level=1", signed(key="levels")
    yield mark, [*genuine, *genuine[:5], *plain, b"not RTP"]
    yield VERIFY, plain
    yield mark, chain[:5] + chain[6:]
    yield f"{mark} context=other", genuine
    yield f"{mark} context=other max-failed-checks=1", genuine
    yield f"{mark} ssrc-map=*=none", genuine
    yield mark, signed(age_seconds=3600)
    yield "flowverify key-file=other.pub on-failure=mark", genuine
    yield f"flowencrypt {MEMBER}", [*plain, b"not RTP"], "flowsig-epoch"
    yield f"flowencrypt {MEMBER} ! flowdecrypt {MEMBER}", plain, "flowsig-epoch"
    yield f"flowdecrypt {MEMBER}", [*plain, b"not RTP"], "flowsig-epoch"
    yield "flowencrypt", []


def cross(sender, receiver, settings=""):
    packets = samples.packets(100)
    _, signed = sender.call(play, sender.plugin, f"{SIGN} {settings}", packets)
    _, passed = receiver.call(play, receiver.plugin, VERIFY, signed)
    if sorted(passed) != sorted(packets):
        whole = len(set(passed) & set(packets))
        yield f"{whole} of {len(packets)} packets pass whole from flowsign {settings}"


def checks(old, new):
    old_facts, old_ranges, old_caps = old.call(declare, old.plugin)
    facts, ranges, caps = new.call(declare, new.plugin)
    yield "every element, pad, property and signal is there", lost(old_facts, facts)
    yield (
        "no range or pad template is narrower",
        new.call(narrowed, old_ranges, ranges, old_caps, caps),
    )

    faults = {}
    for scene in scenes(old):
        found = (build.call(play, build.plugin, *scene)[0] for build in (old, new))
        for fault in lost(*found):
            faults.setdefault(fault, f"{fault}, in {scene[0]}")
    yield "every message, counter and meta field is there", list(faults.values())

    modes = re.findall(r"flowsign:chaining has the value \d+, ([\w-]+)", str(old_facts))
    assert modes
    yield (
        "flowverify passes what its flowsign sends, in each mode",
        [fault for mode in modes for fault in cross(old, new, f"chaining={mode}")],
    )
    yield "its flowverify passes what flowsign sends", list(cross(new, old))
