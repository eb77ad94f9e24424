#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Draws a plot of docs/performance.md from `flowsig simulate --json`, run with or
without --delivery."""

from pathlib import Path

from plotting import Axes, Table, Tables, draw_panels, run

# The other modes would flatten these.
PLOTTED = ("saida", "emss", "augmented-chain", "piggyback", "tree")
# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#000000")


def draw_panel(axes: Axes, table: Table) -> None:
    axes.set_prop_cycle(color=COLOURS, marker=list("os^Dx"))
    for label, row in table.items():
        x = [float(column.removesuffix("%")) for column in row]
        axes.plot(x, list(row.values()), markersize=4, label=label)


def draw_all(tables: Tables, folder: Path) -> None:
    if ("delivery", "coded") in tables:
        panels = {
            f"Signatures that arrive, {part} (%)": {
                f"{loss} loss": row for loss, row in tables["delivery", part].items()
            }
            for part in ("repeated", "coded")
        }
        draw_panels(
            draw_panel,
            folder / "simulate-delivery.png",
            panels,
            "bytes sent, in multiples of the record",
        )
        return

    titles = {
        "authenticated": "Received packets proved (%)",
        "overhead": "Bytes added to a packet",
        "receiver CPU": "Receiver's CPU a packet (µs)",
    }
    panels = {
        title: {mode: tables["modes", part][mode] for mode in PLOTTED}
        for part, title in titles.items()
    }
    draw_panels(draw_panel, folder / "simulate-modes.png", panels, "loss (%)", False)


if __name__ == "__main__":
    run(__doc__, "simulate", draw_all)
