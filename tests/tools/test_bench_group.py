# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig bench group: its counts against the formulas of docs/performance.md."""

import json
import math
import unittest

from command import CommandTest
from test_bench import HAS_GROUPS, HAS_JSON, numbers, parse_text

PROTOCOLS = ("tgdh", "str", "gdh", "ckd", "bd")
EVENTS = ("join", "leave", "partition", "merge", "refresh")
ROWS = {f"{p} {e}" for p in PROTOCOLS for e in EVENTS} | {"ckd controller leave"}


def formula(row, n, after):
    """Rounds, messages, exponentiations and signatures; TGDH has only bounds."""
    m = after - n
    if row.startswith("bd"):
        return 2, 2 * after, 3, 2
    return {
        "str join": (1, 2, 5, 1),
        "str leave": (1, 1, 3 * math.ceil(n / 2) - 1, 1),
        "str partition": (1, 1, 3 * after - 4, 1),
        "str merge": (2, 3, 3 * m + 2, 2),
        "str refresh": (1, 2, 3 * math.ceil(n / 2) + 2, 1),
        "gdh join": (3, n + 2, n + 3, 3),
        "gdh leave": (1, 1, after, 1),
        "gdh partition": (1, 1, after, 1),
        "gdh merge": (m + 2, n + 2 * m, n + 2 * m + 1, m + 2),
        "gdh refresh": (3, n + 1, n + 2, 3),
        "ckd join": (3, 3, 4, 3),
        "ckd leave": (1, 1, 0, 1),
        "ckd partition": (1, 1, 0, 1),
        "ckd merge": (3, m + 2, m + 3, 3),
        "ckd refresh": (3, 3, 4, 3),
        "ckd controller leave": (3, n, n + 1, 3),
    }[row]


class BenchGroupTest(CommandTest):
    def bench(self, members, *arguments):
        result = self.run_flowsig("bench", "group", f"--members={members}", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stderr, r"\A(group\.+\n)?\Z")
        return result.stdout

    def tables(self, members):
        return {part: t for (_, part), t in parse_text(self.bench(members)).items()}

    def check_steps(self, steps, size):
        half = math.ceil(size / 2)
        sizes = {
            "join": [size, size + 1],
            "leave": [size + 1, size],
            "partition": [size, half],
            "merge": [half, size],
            "refresh": [size, size],
            "controller leave": [size, size - 1],
        }
        self.assertEqual(set(steps), ROWS)
        for row, (n, after, *counts, verifications) in steps.items():
            with self.subTest(row=row, size=size):
                protocol, event = row.split(" ", 1)
                self.assertEqual([n, after], sizes[event])
                self.assertEqual(verifications, counts[1])
                if protocol == "tgdh":
                    self.check_tgdh(event, max(n, after), counts)
                else:
                    self.assertEqual(tuple(counts), formula(row, n, after))

    def check_tgdh(self, event, size, counts):
        h = math.ceil(math.log2(size))
        bounds = {
            "leave": (1, 1, 3 * h - 4, 1),
            "partition": (h, size // 2, 3 * h, h),
        }.get(event, (2, 3, 5 * h - 3, 2))
        for count, bound in zip(counts, bounds, strict=True):
            self.assertTrue(1 <= count <= bound, (counts, bounds))

    def check_whole(self, steps, whole):
        for row, (_, after, rounds, messages, serial, signatures, _) in steps.items():
            with self.subTest(row=row):
                cells = {name: int(text) for name, text in whole[row].items()}
                # The others' hellos answer that of the member who refreshes.
                added = 3 if row.endswith("refresh") else 2
                self.assertEqual(cells["rounds"], rounds + added)
                self.assertEqual(cells["messages"], messages + 2 * after)
                self.assertEqual(cells["verifications"], cells["messages"])
                self.assertLessEqual(cells["exponentiations"], serial)
                self.assertTrue(3 <= cells["signatures"] <= signatures + 2)

    def check_times(self, tables):
        """Only what the model implies, however slow the machine is."""
        networks = numbers(tables["networks"])
        self.assertEqual(networks, {"LAN": [0.8, 0.4], "WAN": [350, 13]})
        for row, cells in tables["time"].items():
            rounds, messages, *_ = numbers(tables["whole"])[row]
            for name, (delay, gap) in networks.items():
                least = max(rounds * delay, messages * gap, float(cells["CPU"]))
                self.assertGreaterEqual(float(cells[name]) + 0.1, least, (row, name))

    @unittest.skipUnless(HAS_GROUPS, "needs groups")
    def test_counts_follow_the_formulas(self):
        for size in (4, 7):
            tables = self.tables(size)
            steps = numbers(tables["steps"])
            self.check_steps(steps, size)
            self.check_whole(steps, tables["whole"])
            self.check_times(tables)

    @unittest.skipUnless(HAS_GROUPS, "needs groups")
    def test_growth_and_its_targets(self):
        tables = self.tables(5)
        growth = numbers(tables["growth"])
        self.assertEqual(
            list(tables["growth"]["join, verifications"]), ["2", "4", "8", "16"]
        )
        self.assertEqual(growth["join, exponentiations"], [2, 5, 8, 11])
        self.assertEqual(growth["leave, exponentiations"], [1, 2, 4, 6])
        self.assertEqual(growth["join, verifications"], [6, 11, 19, 35])
        self.assertEqual(growth["leave, verifications"], [3, 7, 15, 31])
        self.assertEqual(
            {row: list(cells.values()) for row, cells in tables["targets"].items()},
            {
                "tgdh exponentiations / log2 n": ["2.8", "4.0", "met"],
                "tgdh verifications / log2 n": ["8.8", "4.0", "missed"],
            },
        )

    @unittest.skipUnless(HAS_GROUPS and HAS_JSON, "needs groups and json-glib")
    def test_json_of_the_smallest_group_has_the_same_counts_as_text(self):
        text = self.tables(2)
        report = json.loads(self.bench(2, "--json"), parse_constant=self.fail)
        tables = {
            table["part"]: {row["label"]: row["values"] for row in table["rows"]}
            for table in report["tables"]
        }
        self.assertEqual(list(tables), list(text))
        for part in ("steps", "whole"):
            self.assertEqual(tables[part], numbers(text[part]))

    @unittest.skipUnless(HAS_GROUPS, "needs groups")
    def test_bad_sizes(self):
        for size in ("1", "0", "-3", "128", "", "5x", "2.5", "9" * 30, "\x1b[2J"):
            self.assert_plain_text(
                self.refuse("bench", "group", f"--members={size}", saying=["2 to 127"])
            )
        self.refuse("bench", "group", "--members", saying=["--members"])

    def test_members_needs_the_experiment(self):
        self.refuse("bench", "--members=5", saying=["bench group"])
        self.refuse("bench", "table2", "--members=5", saying=["bench group"])

    @unittest.skipIf(HAS_GROUPS, "built with groups")
    def test_refused_without_groups(self):
        self.refuse("bench", "group", saying=["-Dgroups=enabled"])


if __name__ == "__main__":
    unittest.main()
