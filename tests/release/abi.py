# SPDX-License-Identifier: LGPL-2.1-or-later
"""What programs link to, compile against and import."""

import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from builds import lost

PROSE = {"doc", "doc-deprecated", "doc-version", "source-position", "docsection"}
# Attributes that a caller cannot feel.
NOTES = {"version", "deprecated", "deprecated-version", "stability"}
# A parameter may come to take None, but a result may not come to be None.
ALLOWANCES = {"nullable", "allow-none", "optional"}


def gather_headers(build, folder):
    """Lays out the installed headers alone, as a program would find them."""
    (folder / "flowsig").mkdir(parents=True)
    for file, to in build.installed.items():
        if to.suffix == ".h":
            (folder / "flowsig" / to.name).write_bytes(file.read_bytes())
    return folder


def compare_libraries(old, new, headers):
    # --headers-dir would also hide changes among GLib's types, as from guint to gsize.
    names = ", ".join(header.name for header in headers.glob("flowsig/*.h"))
    Path("opaque.suppr").write_text(
        f"[suppress_type]\ntype_kind = struct\nsource_location_not_in = {names}\n"
    )
    result = subprocess.run(
        [
            "abidiff",
            "--no-default-suppression",
            "--fail-no-debug-info",
            "--no-added-syms",
            *("--suppressions", "opaque.suppr"),
            *(old.library, new.library),
        ],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode == 0:
        return []
    report = (result.stdout + result.stderr).splitlines()
    return [f"abidiff exited with {result.returncode}", *filter(None, report)]


def header_facts(folder):
    """The introspection data has the constants' values, but not every macro."""
    flags = subprocess.check_output(["pkg-config", "--cflags", "gobject-2.0"]).split()
    facts = set()
    for header in folder.glob("flowsig/*.h"):
        source = subprocess.check_output(
            [*os.environ.get("CC", "cc").split(), "-E", "-dD", "-I", folder, *flags]
            + ["-"],
            input=f"#include <flowsig/{header.name}>",
            text=True,
        )
        names = re.findall(r"^#define (FLOWSIG_\w+)", source, re.MULTILINE)
        names += re.findall(r"\bglib_autoptr_cleanup_Flowsig\w+", source)
        facts |= {f"<flowsig/{header.name}> defines {name}" for name in names}
    return facts


def without_namespace(name):
    return name.rpartition("}")[2]


def gir_facts(node, path=""):
    for index, child in enumerate(node):
        tag = without_namespace(child.tag)
        if tag in PROSE:
            continue
        attributes = {without_namespace(k): v for k, v in child.items()}
        place = f"{index} of {len(node)}" if tag == "parameter" else None
        here = f"{path}/{place or child.get('name', tag)}"
        optional = ALLOWANCES if tag == "parameter" else set()
        fixed = sorted(attributes.keys() - NOTES - optional)
        yield " ".join([here, tag, *(f"{key}={attributes[key]}" for key in fixed)])
        yield from (f"{here} is {key}" for key in attributes.keys() & optional)
        yield from gir_facts(child, here)


def checks(old, new):
    headers = gather_headers(old, Path("old")), gather_headers(new, Path("new"))
    yield (
        "every installed file is there",
        lost(
            *(
                {f"installs {to.name}" for to in b.installed.values()}
                for b in (old, new)
            )
        ),
    )
    yield "abidiff finds only additions", compare_libraries(old, new, headers[0])
    yield "each header defines its macros", lost(*map(header_facts, headers))
    yield (
        "the introspection data has only additions",
        lost(*(set(gir_facts(ElementTree.parse(b.gir).getroot())) for b in (old, new))),
    )
