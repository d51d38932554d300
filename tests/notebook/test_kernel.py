"""The example notebook and the widget's messages, in a real kernel."""

import json
import sys
from pathlib import Path

import pytest

import hilad

EXAMPLE = Path(__file__).parents[2] / "examples/review.ipynb"
VIEW = "application/vnd.jupyter.widget-view+json"
PATIENCE = 300  # seconds, as the first run compiles


@pytest.fixture(scope="module")
def executed(needs, tmp_path_factory):
    """A client that has run the example, and whose kernel lives on."""
    needs("anywidget"), needs("ipykernel")
    notebook = needs("nbformat").read(EXAMPLE, as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    home = tmp_path_factory.mktemp("jupyter")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"):
            patch.setenv(name, str(home))
        manager = needs("jupyter_client").KernelManager(kernel_name="python3")
        client = needs("nbclient").NotebookClient(notebook, manager, timeout=PATIENCE)
        try:
            client.execute()
            yield client
        finally:
            if manager.has_kernel:
                client.kc.stop_channels()
                manager.shutdown_kernel(now=True)


def shown(notebook, source):
    [cell] = (c for c in notebook.cells if c.cell_type == "code" and source in c.source)
    return cell.outputs[-1].data


class Front:
    """A front end that, like JupyterLab, sends a widget's messages to a thread of their own."""

    def __init__(self, client):
        self.kernel, self.comm = client.kc, shown(client.nb, "review()")[VIEW]["model_id"]
        self.kernel.control_channel.send(self.kernel.session.msg("create_subshell_request", {}))
        self.subshell = self.kernel.get_control_msg(timeout=PATIENCE)["content"]["subshell_id"]

    def send(self, url, body=None):
        request = {"url": url, "method": "POST" if body else "GET", "headers": []}
        content = request | {"call": url, "body": json.dumps(body) if body else ""}
        data = {"method": "custom", "content": content}
        message = self.kernel.session.msg("comm_msg", {"comm_id": self.comm, "data": data})
        message["header"]["subshell_id"] = self.subshell
        self.kernel.shell_channel.send(message)

    def next(self):
        """What is printed next, or the next reply's status and body."""
        while True:
            content = (message := self.kernel.get_iopub_msg(timeout=PATIENCE))["content"]
            assert message["msg_type"] != "error", content
            if message["msg_type"] == "stream" and content["name"] == "stdout":
                return content["text"].strip()
            if "status" in (reply := content.get("data", {}).get("content", {})):
                return reply["status"], json.loads(bytes(message["buffers"][0]))

    def ask(self, url, body=None):
        self.send(url, body)
        return self.next()

    def run(self, code):
        self.kernel.execute(f"say = lambda text: print(text, end='', flush=True)\n{code}")
        return self.next()


def test_the_example_displays_each_result(executed):
    expected = {
        "explain(": "Why it stands out",
        "range(60)": "Anomalies found",
        "rules()": "Not reviewed",
        "remaining()": "95% confidence",
        "results()": "staged collision",
        "evaluate(": "Discovery rate",
    }
    for source, text in expected.items():
        assert text in shown(executed.nb, source)["text/html"]


def test_the_card_waits_for_a_cell_and_leaves_nothing_in_the_notebook(executed):
    front = Front(executed)
    status, view = front.ask("/api/review")
    assert (status, view["progress"]["labelled"] >= 360) == (200, True)
    row = view["card"]["id"]
    cell = "import time; before = session.version; say('begun'); time.sleep(1)"
    assert front.run(f"{cell}; say(session.version == before)") == "begun"
    assert (
        front.ask("/api/verdicts", {"id": row, "verdict": "anomaly", "note": "private"}) == "True"
    )
    assert front.next()[0] == 200
    assert front.run(f"say(session.results()['note'].iloc[{row}])") == "private"
    assert front.ask("/api/review?row=-5")[0] == 400

    # All that a front end could save of the widgets.
    code = "import ipywidgets, json; say(json.dumps(ipywidgets.Widget.get_manager_state()))"
    states = [model["state"] for model in json.loads(front.run(code))["state"].values()]
    [state] = (state for state in states if "_esm" in state)
    assert {name for name, value in state.items() if value and name[0] != "_"} == {
        "height",
        "layout",
    }
    assert state["_esm"] == (Path(hilad.__file__).parent / "notebook/widget.js").read_text("utf-8")


def test_a_missing_extra_gets_one_line(payments, monkeypatch):
    session = hilad.Session(payments())
    for module, call in (("anywidget", session.review), ("pandas", session.results)):
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, module, None)
            with pytest.raises(
                hilad.HiladError, match=rf"^.* needs {module}; .*hilad\[notebook\]$"
            ):
                call()
