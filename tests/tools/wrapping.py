# SPDX-License-Identifier: LGPL-2.1-or-later
"""Tunnels, TURN and TCP around packets."""

import struct

import pcaps
from pcaps import ethernet, ip, ip_udp

RTSP_PORTS = (554, 50000)
STUN_COOKIE = 0x2112A442


def named(ether_type, body):
    return ethernet(b"\x45")[:12] + struct.pack(">H", ether_type) + body


def label(is_last, number=100):
    return struct.pack(">I", number << 12 | is_last << 8 | 64)


def gre(flags, ether_type, body):
    fields = bytes(4 * (flags & 0xB0).bit_count())
    return ethernet(ip(struct.pack(">BxH", flags, ether_type) + fields + body, 4, 47))


def over_udp(port, body, version=4):
    return ethernet(ip_udp(body, version, (50000, port)))


def ether_type(packet):
    return 0x0800 if packet[0] >> 4 == 4 else 0x86DD


def pppoe(p):
    protocol = 0x21 if p[0] >> 4 == 4 else 0x57
    return named(0x8864, struct.pack(">HHHH", 0x1100, 7, len(p) + 2, protocol) + p)


def gtp(p, flags=0x30, more=b""):
    header = struct.pack(">BBHI", flags, 255, len(more + p), 42)
    return over_udp(2152, header + more + p)


def vxlan(p, port=4789, flags=8):
    return over_udp(port, struct.pack(">B3xI", flags, 42 << 8) + ethernet(p))


# Each puts an IP packet into an Ethernet frame.
TUNNELS = {
    "mpls": lambda p: named(0x8847, label(False) + label(True) + p),
    "pseudowire": lambda p: named(0x8847, label(True, 200) + bytes(4) + ethernet(p)),
    "mpls-in-udp": lambda p: over_udp(6635, label(True) + p),
    "pppoe": pppoe,
    "snap": lambda p: named(
        len(p) + 8, b"\xaa\xaa\3\0\0\0" + struct.pack(">H", ether_type(p)) + p
    ),
    "ip-in-ipv4": lambda p: ethernet(ip(p, 4, 4 if p[0] >> 4 == 4 else 41)),
    "ip-in-ipv6": lambda p: ethernet(ip(p, 6, 4 if p[0] >> 4 == 4 else 41)),
    "gre": lambda p: gre(0, ether_type(p), p),
    "gre-with-fields": lambda p: gre(0xB0, ether_type(p), p),
    "gre-bridge": lambda p: gre(0x20, 0x6558, ethernet(p, b"\x81\0\0\5")),
    "erspan-1": lambda p: gre(0, 0x88BE, ethernet(p)),
    "erspan-2": lambda p: gre(0x10, 0x88BE, b"\x10" + bytes(7) + ethernet(p)),
    "erspan-3": lambda p: gre(0x10, 0x22EB, b"\x20" + bytes(11) + ethernet(p)),
    "erspan-3-long": lambda p: gre(
        0x10, 0x22EB, b"\x20" + bytes(10) + b"\1\4" + bytes(7) + ethernet(p)
    ),
    "vxlan": vxlan,
    "vxlan-twice": lambda p: vxlan(vxlan(p)[14:]),
    "geneve": lambda p: over_udp(
        6081, b"\2\0\x65\x58\0\0\7\0" + b"\1\2\3\1" + bytes(4) + ethernet(p), 6
    ),
    "tzsp": lambda p: over_udp(37008, b"\1\0\0\1" + b"\0\x0a\1\1\1" + ethernet(p)),
    "gtp-u": gtp,
    "gtp-u-5g": lambda p: gtp(p, 0x34, b"\0\0\0\x85" + b"\1\0\1\0"),
}

UNREAD_TUNNELS = {
    "l2tp": lambda p: over_udp(1701, b"\0\2\0\1\0\1\xff\3\0\x21" + p),
    "etherip": lambda p: ethernet(ip(b"\x30\0" + ethernet(p), 4, 97)),
    "backbone-bridge": lambda p: named(0x88E7, bytes(4) + ethernet(p)),
    "vxlan-elsewhere": lambda p: vxlan(p, port=4444),
    "vxlan-with-policy": lambda p: vxlan(p, flags=0x88),
}


def channel_data(packet):
    return struct.pack(">HH", 0x4001, len(packet)) + packet + bytes(-len(packet) % 4)


def indication(packet):
    peer = struct.pack(">HHHH4x", 0x12, 8, 1, 7)
    body = peer + b"\0\x13" + channel_data(packet)[2:]
    return struct.pack(">HHI12x", 0x17, len(body), STUN_COOKIE) + body


def interleaved(packet, channel=0):
    return struct.pack(">BBH", 0x24, channel, len(packet)) + packet


FRAMINGS = {
    "rtsp": interleaved,
    "rfc-4571": lambda packet: pcaps.rfc4571([packet]),
    "turn": channel_data,
}


def segment(data, seq, ports=RTSP_PORTS, flags=0x18):
    """An IP packet. Sequence numbers start just short of wrapping."""
    seq = (seq - 3000) % 2**32
    header = struct.pack(">HHIIBBH4x", *ports, seq, 1, 5 << 4, flags, 65535)
    return ip(header + data, 4, 6)


def syn(ports=RTSP_PORTS):
    return segment(b"", -1, ports, 0x12)


def segments(data, rng=None, start=0, ports=RTSP_PORTS):
    """Of 1,400 bytes, or of any size."""
    packets, at = [], 0
    while at < len(data):
        size = rng.choice((1, 3, 200, rng.randint(4, 1400), 1400)) if rng else 1400
        packets.append(segment(data[at : at + size], start + at, ports))
        at += size
    return packets
