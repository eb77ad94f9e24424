#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Draws the plots of docs/performance.md from the output of `flowsig bench --json`."""

from pathlib import Path

from plotting import Axes, FuncFormatter, NullLocator, Table, Tables, draw_panels, run

# Okabe and Ito's colours, which the colour-blind can tell apart, and markers.
STYLES = {
    "effs": ("#d55e00", "o"),
    "ecdsa-p256": ("#000000", "s"),
    "ed25519": ("#888888", "D"),
    "rsa": ("#0072b2", "^"),
    "rabin": ("#56b4e9", "v"),
    "dsa": ("#009e73", "P"),
    "elgamal": ("#cc79a7", "X"),
    "ffs": ("#e69f00", "*"),
    "tree degree 2": ("#d55e00", "o"),
    "tree degree 4": ("#0072b2", "s"),
    "tree degree 8": ("#009e73", "^"),
    "star": ("#000000", "*"),
}
FLOW_KEYS = ("effs-3072", "ecdsa-p256", "ed25519", "rsa-3072", "dsa-3072")


def draw_panel(axes: Axes, table: Table) -> None:
    ticks: set[int] = set()
    for label, row in table.items():
        colour, marker = STYLES[label.removesuffix("-3072")]
        if "curve" in row:
            axes.axhline(row["curve"], color=colour, linestyle="--", label=label)
            continue
        x = [int(column) for column in row]
        axes.plot(
            x,
            list(row.values()),
            color=colour,
            marker=marker,
            markersize=4,
            label=label,
        )
        ticks.update(x)

    axes.set(xscale="log", yscale="log")
    shown = sorted(ticks)[:: 1 if len(ticks) <= 8 else 2]
    axes.set_xticks(shown, [str(tick) for tick in shown])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


def binary_tree_rates(tables: Tables, experiment: str) -> Table:
    return {key: tables[experiment, key]["tree degree 2"] for key in FLOW_KEYS}


def draw_all(tables: Tables, folder: Path) -> None:
    schemes = {
        "Making one signature (µs)": tables["table8", "signing"],
        "Checking one signature (µs)": tables["table8", "verifying"],
    }
    flows = {
        "Packets signed a second": binary_tree_rates(tables, "figure7"),
        "Packets verified a second": binary_tree_rates(tables, "figure8"),
    }
    chaining = {
        "Signer's time a block (µs)": tables["figure4", "signer"],
        "Verifier's time a block (µs)": tables["figure4", "verifier"],
        "Bytes a packet": tables["figure5", "overhead"],
    }
    draw_panels(draw_panel, folder / "bench-schemes.png", schemes, "modulus (bits)")
    draw_panels(
        draw_panel,
        folder / "bench-flows.png",
        flows,
        "packets in a block (1 is sign-each)",
    )
    draw_panels(
        draw_panel, folder / "bench-chaining.png", chaining, "packets in a block", False
    )


if __name__ == "__main__":
    run(__doc__, "bench", draw_all)
