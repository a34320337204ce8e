"""Records the lines of the project that each test runs. Python imports a module of this name as it starts."""

from __future__ import annotations

import atexit
import dis
import json
import os
import sys
import threading
from types import FrameType
from typing import Any

ROOT = os.environ.get("BENCHMATE_TRACED", "") + os.sep

traces: list[dict[str, object]] = []
# A dict keeps the order in which they last ran.
lines: dict[tuple[str, int], None] = {}
paths: dict[str, str] = {}
test: FrameType | None = None


def in_project(filename: str) -> str:
    if filename not in paths:
        path = os.path.abspath(filename)
        is_own = path.startswith(ROOT) and "site-packages" not in path
        is_code = path.endswith(".py") and filename != __file__
        paths[filename] = path[len(ROOT) :] if is_own and is_code else ""
    return paths[filename]


def end_trace(name: str | None, failed: bool | None) -> None:
    traces.append({"name": name, "failed": failed, "lines": list(lines)})
    lines.clear()


def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
    global test
    if not in_project(frame.f_code.co_filename):
        return None
    if test is None and frame.f_code.co_name.startswith("test"):
        # Imports come before the first test. What runs between two is the set-up of the second.
        if not traces:
            end_trace(None, None)
        test = frame
    return on_step


def on_step(frame: FrameType, event: str, _argument: object) -> Any:
    global test
    code = frame.f_code
    if event == "line":
        place = (paths[code.co_filename], frame.f_lineno)
        lines.pop(place, None)
        lines[place] = None
    elif event == "return" and frame is test:
        last = dis.opname[code.co_code[frame.f_lasti]]
        if not last.startswith(("YIELD", "RESUME")):
            end_trace(code.co_name, not last.startswith("RETURN"))
            test = None
    return on_step


def save() -> None:
    sys.settrace(None)
    end_trace(None, None)
    path = os.path.join(os.environ["BENCHMATE_TRACES"], f"{os.getpid()}.json")
    with open(path, "w", encoding="utf-8") as file:
        json.dump(traces, file)


if "BENCHMATE_TRACES" in os.environ:
    atexit.register(save)
    threading.settrace(on_call)
    sys.settrace(on_call)
