# SPDX-License-Identifier: LGPL-2.1-or-later
"""Joins the CPG group that its argument names, and never sends a message.

It prints a line of JSON for each view and each message that it gets. Given a number
too, it joins as that many processes, which read nothing, and prints one line.
"""

import ctypes
import json
import os
import signal
import sys
import time
from ctypes import CFUNCTYPE, c_size_t, c_uint32, c_uint64, c_void_p

CS_OK = 1
CS_ERR_TRY_AGAIN = 6
CS_DISPATCH_BLOCKING = 3


class Name(ctypes.Structure):
    _fields_ = (("length", c_uint32), ("value", ctypes.c_char * 128))


def say(event, **fields):
    print(json.dumps({"event": event, "time": time.monotonic(), **fields}), flush=True)


@CFUNCTYPE(None, c_uint64, c_void_p, c_uint32, c_uint32, c_void_p, c_size_t)
def on_message(_handle, _group, _node, pid, _message, _size):
    say("message", pid=pid)


@CFUNCTYPE(None, c_uint64, c_void_p, *(c_void_p, c_size_t) * 3)
def on_view(_handle, _group, _members, size, *_changes):
    say("view", size=size)


def call(function, *arguments):
    while (result := function(*arguments)) == CS_ERR_TRY_AGAIN:
        time.sleep(0.01)
    if result != CS_OK:
        sys.exit(f"{function.__name__} gave {result}")


def join():
    call(cpg.cpg_initialize, ctypes.byref(handle), callbacks)
    call(cpg.cpg_join, handle, ctypes.byref(Name(len(group), group)))


def crowd(size):
    joined, tell = os.pipe()
    for _ in range(size):
        if os.fork() == 0:
            join()
            os.write(tell, b".")
            signal.pause()
        os.read(joined, 1)
    say("crowd")
    signal.pause()


cpg = ctypes.CDLL("libcpg.so.4")
handle = c_uint64()
group = sys.argv[1].encode()
callbacks = (c_void_p * 2)(*(ctypes.cast(f, c_void_p) for f in (on_message, on_view)))
if len(sys.argv) > 2:
    crowd(int(sys.argv[2]))
join()
call(cpg.cpg_dispatch, handle, CS_DISPATCH_BLOCKING)
