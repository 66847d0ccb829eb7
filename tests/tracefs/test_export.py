import json
from collections import Counter

import pytest

from tracefs import Simulator, cli


@pytest.fixture
def sim():
    with Simulator(deterministic=True) as simulator:
        yield simulator


def export(sim, tmp_path):
    assert cli.main(["export", str(sim.mount()), "-o", str(tmp_path / "out.json")]) == 0
    return json.loads((tmp_path / "out.json").read_text())["traceEvents"]


def test_probes_become_instants_and_switches_become_slices_on_cpus(sim, tmp_path):
    sim.write("kprobe_events", "p:opened do_sys_openat2 path=+0($arg2):ustring")
    sim.write("set_event", "opened sched_switch")
    sim.step("400ms")
    timeline = export(sim, tmp_path)

    opens = [e for e in timeline if e["name"] == "opened"]
    assert [(e["tid"], e["args"]["path"], round(e["ts"])) for e in opens] == [
        (e.pid, e["path"], (e.timestamp + 500) // 1000) for e in sim.events("opened")
    ]
    assert len(opens) > 5

    ran = Counter((e["tid"], e["name"]) for e in timeline if e["ph"] == "X")
    switches = [e for e in sim.events("sched_switch") if e["next_pid"]]
    assert ran == Counter((e.cpu, f"{e['next_comm']}-{e['next_pid']}") for e in switches)
    names = {e["args"]["name"] for e in timeline if e["name"] == "thread_name"}
    assert {"CPU 0", "CPU 1", "cron"} <= names


def test_a_call_graph_nests_as_the_calls_did_and_options_are_put_back(sim, tmp_path):
    sim.write("set_graph_function", "do_sys_open")
    sim.write("current_tracer", "function_graph")
    sim.step("400ms")
    options = sim.read("trace_options")
    calls = [e for e in export(sim, tmp_path) if e["ph"] == "X"]
    assert sim.read("trace_options") == options
    assert len(calls) == len(list(sim.events("funcgraph_entry"))) > 100

    parents, stack = {}, []
    for call in sorted(calls, key=lambda e: (e["tid"], e["ts"], -e["dur"])):
        start, end = round(1000 * call["ts"]), round(1000 * (call["ts"] + call["dur"]))
        while stack and (stack[-1][0] != call["tid"] or stack[-1][1] <= start):
            stack.pop()
        assert not stack or end <= stack[-1][1]
        parents.setdefault(call["name"], set()).add(stack[-1][2] if stack else None)
        stack.append((call["tid"], end, call["name"]))
    assert parents["do_sys_open"] == {None}
    assert parents["do_sys_openat2"] == {"do_sys_open"}
    assert parents["getname_flags"] == {"getname"}


def test_a_directory_without_a_trace_is_one_line(tmp_path, capsys):
    assert cli.main(["export", str(tmp_path), "-o", str(tmp_path / "out.json")]) == 1
    assert "not a tracing directory" in capsys.readouterr().err
    assert not (tmp_path / "out.json").exists()
