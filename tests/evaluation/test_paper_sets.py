import gzip
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

import hilad
from hilad.evaluation import datasets
from hilad.evaluation.download import git_blob_id
from hilad.evaluation.facts import paper_sets, published_curves


@pytest.fixture
def upstream(here, stand_in, monkeypatch):
    """A local server in place of the authors' repository, and an empty cache."""
    content = stand_in()["yeast_1.csv"]
    site = SimpleNamespace(body=content, length=len(content), status=200, asked=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            self.send_response(site.status)
            self.send_header("Content-Length", str(site.length))
            self.end_headers()
            self.wfile.write(site.body)

        def log_message(self, *_):
            pass

    facts = paper_sets()["yeast"]._replace(data_blob=git_blob_id(content))
    monkeypatch.setitem(paper_sets(), "yeast", facts)
    monkeypatch.setattr(datasets, "user_cache_path", lambda name: here / name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(datasets, "UPSTREAM", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        server.shutdown()


def test_the_checksum_is_gits():
    assert git_blob_id(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_a_set_is_downloaded_once(upstream, here):
    assert [datasets.load_paper_set("yeast").anomalies for _ in range(2)] == [55, 55]
    assert upstream.asked == ["/yeast/fullsamples/yeast_1.csv"]
    assert [path.name for path in (here / "hilad").iterdir()] == ["yeast_1.csv"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"body": b"other", "length": 5}, "wrong checksum"),
        ({"body": b"cut short"}, "cannot download"),
        ({"status": 404, "body": b"", "length": 0}, "Not Found"),
    ],
)
def test_a_failed_download_leaves_nothing(upstream, here, fault, message):
    vars(upstream).update(fault)
    with pytest.raises(hilad.HiladError, match=message):
        datasets.load_paper_set("yeast")
    assert not list((here / "hilad").iterdir())


def test_without_a_network_the_error_says_where_to_put_the_file(upstream, here, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(datasets, "UPSTREAM", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(hilad.HiladError) as error:
            datasets.load_paper_set("yeast")
    assert f"put yeast_1.csv in {here / 'hilad'}" in str(error.value)


def test_a_named_folder_is_read_plain_or_gzipped_and_never_filled(upstream, paper_dir, monkeypatch):
    plain = datasets.load_paper_set("yeast", paper_dir)
    path = paper_dir / "yeast_1.csv"
    (paper_dir / "yeast_1.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    monkeypatch.setenv("HILAD_DATA", str(paper_dir))
    np.testing.assert_array_equal(datasets.load_paper_set("yeast").rows.block, plain.rows.block)
    assert len(set(datasets.load_classes("yeast"))) == 4
    with pytest.raises(hilad.HiladError, match=r"no abalone_1\.csv"):
        datasets.load_paper_set("abalone")
    assert not upstream.asked


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.rpartition("\n")[0],
        lambda text: text + "\nnominal" + ",0" * 8,
        lambda text: text.replace("anomaly", "nominal", 1),
        lambda text: text.replace("\n", ",0\n") + ",0",
        lambda text: "",
    ],
)
def test_a_file_with_other_counts_is_refused(paper_dir, damage):
    path = paper_dir / "yeast_1.csv"
    path.write_text(damage(path.read_text()))
    with pytest.raises(hilad.HiladError, match="is not the paper's yeast"):
        datasets.load_paper_set("yeast", paper_dir)


def test_all_ten_load(data_dir):
    for name, facts in paper_sets().items():
        data = datasets.load_paper_set(name, data_dir / "paper")
        assert len(data.table.schema.learned) == facts.features
        classes = datasets.load_classes(name, data_dir / "paper")
        assert not set(classes[data.truth]) & set(classes[~data.truth])
    content = (data_dir / "paper" / "yeast_1.csv").read_bytes()
    assert git_blob_id(content) == paper_sets()["yeast"].data_blob


@pytest.mark.parametrize("method", ["hilad", "online"])
@pytest.mark.parametrize("name", ["ann-thyroid", "cardiotocography"])
def test_the_papers_learners_reach_its_figures(data_dir, name, method):
    data = datasets.load_paper_set(name, data_dir / "paper")
    ends = [hilad.evaluate(data.rows, data.truth, method, seed=s).final_rate for s in range(2)]
    assert np.mean(ends) >= published_curves()["batch", name, method][300] - 3
