import csv
import gzip
import hashlib
import io
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

from onebit import InputError
from onebit.datasets import read
from onebit.datasets.intents import SOURCES

SMALL = b'text,category\r\n"lost, or\nstolen",card\r\nsend money,transfer\r\n'


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves a set's file on loopback, to an empty cache. Gives the path that is served."""
    monkeypatch.delenv("ONEBIT_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda project: tmp_path / "cache")

    def publish(name, content, **changes):
        url = f"http://127.0.0.1:{server.server_port}/published"
        monkeypatch.setitem(SOURCES, name, SOURCES[name]._replace(url=url, **changes))
        (tmp_path / "published").write_bytes(content)
        return tmp_path / "published"

    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        (thread := threading.Thread(target=server.serve_forever, args=(0.01,))).start()
        yield publish
        server.shutdown()
        thread.join()


def rows_in(folder, part):
    with gzip.open(folder / f"text/{part}.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


# These two rebuild the authors' files byte for byte, so the real checksums are tested.
def banking77(folder):
    csv.writer(text := io.StringIO()).writerows([["text", "category"], *rows_in(folder, "banking77_train")])
    return text.getvalue().encode()


def clinc150(folder):
    val, train, test, oos = (rows_in(folder, f"clinc150_{part}") for part in ("val", "train", "test", "oos"))
    parts = {"oos_val": oos[100:200], "val": val, "train": train}
    parts |= {"oos_test": oos[200:], "test": test, "oos_train": oos[:100]}
    return json.dumps(parts, indent=4, separators=(", ", ": ")).encode()


@pytest.mark.parametrize(("original", "rows", "intents"), [(banking77, 10_003, 77), (clinc150, 15_000, 150)])
def test_a_download_equals_the_data_folders_copy(shared_data, publish, monkeypatch, original, rows, intents):
    publish(name := original.__name__, original(shared_data))
    downloaded = read(name)
    monkeypatch.setenv("ONEBIT_DATA", str(shared_data))
    kept = read(name)
    for data in (downloaded, kept):
        assert (data.name, data.contexts.columns) == (name, ["text"])
        assert (len(data), len(data.actions)) == (rows, intents)
    assert downloaded.contexts["text"].to_list() == kept.contexts["text"].to_list()
    assert (downloaded.actions, downloaded.labels.tolist()) == (kept.actions, kept.labels.tolist())


def test_a_set_is_downloaded_once_and_again_if_its_copy_is_damaged(publish, tmp_path):
    served = publish("banking77", SMALL, sha256=hashlib.sha256(SMALL).hexdigest())
    read("banking77")
    (tmp_path / "cache/banking77").write_bytes(SMALL[:20])
    read("banking77")
    served.unlink()
    assert read("banking77").contexts["text"].to_list() == ["lost, or\nstolen", "send money"]


def test_a_wrong_or_missing_file_is_refused(publish, tmp_path):
    served = publish("banking77", SMALL)
    with pytest.raises(InputError, match=r"(?s)SHA256.*ONEBIT_DATA.*banking77_train"):
        read("banking77")
    served.unlink()
    with pytest.raises(InputError, match=r"404.*ONEBIT_DATA"):
        read("banking77")
    assert not list((tmp_path / "cache").iterdir())
