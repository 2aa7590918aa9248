"""Files of XML, JSONL and any bytes, from the request folder to the wire."""

from harness.folder import Folder
from harness.process import REJECTED_OR_HELD

HEAD = b'<?xml version="1.0" encoding="%s"?>\n'


def folder_of(root, service, format):
    return Folder(root / "partner", service, {"Type": "RAW", "Format": format})


def bodies(service):
    return [request.body for request in service.requests]


def test_broken_documents_are_set_aside_and_the_others_sent_as_they_are(smm, root, service):
    folder = folder_of(root, service, "XML")
    good = [HEAD % b"ISO-8859-1" + b"<a>Zo\xeb</a>\r\n", HEAD % b"UTF-8" + b"<c/>\n"]
    broken = [b"<b>\n<name>Private</b>\n", b"<d>\n\n<name>Private"]
    folder.drop("a.xml", good[0], broken[0], good[1], broken[1])
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert bodies(service) == good
    assert folder.read("request/a.rejected.xml") == b"".join(broken)
    assert "line 2: the end tag </b>" in folder.log
    assert "line 3: the document ends" in folder.log
    assert "Private" not in folder.log


def test_json_lines_saved_on_windows_are_sent_in_utf8(smm, root, service):
    folder = folder_of(root, service, "JSONL")
    folder.drop("a.jsonl", '{"a":"é"}\r\n\r\n{"a":}\r\n[1e999]'.encode("utf-16"))
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert bodies(service) == ['{"a":"é"}\n'.encode(), b"[1e999]\n"]
    assert folder.read("request/a.rejected.jsonl") == b'{"a":}\n'


def test_any_file_is_one_message(smm, root, service):
    folder = folder_of(root, service, "FILE")
    folder.configure({"Max Message Size": "8K"})
    noise = bytes(range(255, -1, -1))
    for name, content in {"a.bin": noise, "b": b"", "c.pdf": noise * 200}.items():
        folder.drop(name, content)
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert bodies(service) == [noise, b""]
    assert folder.read("sent/a.bin") == noise
    assert folder.read("request/c.rejected.pdf") == noise * 200
    assert not (folder.request / "b").exists()
