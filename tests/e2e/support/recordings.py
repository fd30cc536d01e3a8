# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads the files of --trace and --stats."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

LINE = re.compile(r"(\d+\.\d{9}) (pe\d+|-) +(\w+) +(.*)")


@dataclass
class Recording:
    trace: Path
    stats: dict

    def lines(self):
        return lines_of(self.trace)

    def vpe(self, region, name):
        span = self.stats["regions"][region] if region else self.stats["run"]
        (found,) = [each for each in span["vpes"] if each["name"] == name]
        return found


def lines_of(trace):
    """The kind and the rest of each, with the ids of VPEs left out."""
    text = re.sub(r"\(\d+\)", "", trace.read_text(encoding="utf-8"))
    assert text.endswith("\n")
    return [LINE.fullmatch(line).group(3, 4) for line in text.split("\n")[:-1]]


def events_of(trace):
    """Of a JSON trace, whose slices and flows have to pair up."""
    events = json.loads(trace.read_bytes())["traceEvents"]
    timed = [event for event in events if event["ph"] != "M"]
    tracks = {event["tid"] for event in events if event.get("name") == "thread_name"}
    assert [e["ts"] for e in timed] == sorted(e["ts"] for e in timed)
    for track in {event["tid"] for event in timed}:
        assert track in tracks
        phases = "".join(e["ph"] for e in timed if e["tid"] == track)
        assert re.fullmatch("(BE)*", re.sub("[^BE]", "", phases))
    starts = [event["bind_id"] for event in timed if event.get("flow_out")]
    assert starts == [event["bind_id"] for event in timed if event.get("flow_in")]
    assert len(set(starts)) == len(starts)
    return timed
