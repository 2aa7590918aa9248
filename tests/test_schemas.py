"""Schema and Ordering Key."""

import shutil

import pytest

from harness.folder import Folder
from harness.messages import vxu
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM
from harness.shared import shared_file
from harness.treating import SHIP, connection, preview, schema, sender
from harness.waiting import wait_until

XS = '<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"'


def checker(root, **files):
    folder = sender(root / "hüb 1%", "Format: XML", "Schema: " + ", ".join(files))
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_versions_run_side_by_side(smm, root):
    folder = checker(root, one=schema(), two=schema("urn:n:2", crew="xs:date"))
    assert preview(smm, folder, SHIP).status == ALL_ACCEPTED
    second = preview(smm, folder, SHIP.replace("n:1", "n:2"))
    assert (second.status, second.stderr) == (REJECTED_OR_HELD, "")
    assert "schema two at line 3 -- " in second.stdout and "xs:date" in second.stdout
    third = preview(smm, folder, SHIP.replace("n:1", "n:3")).stdout
    assert "root {urn:n:3}Notice; the known roots are {urn:n:1}Notice, {urn:n:2}Notice" in third


def test_the_value_reaches_the_history_but_no_log(smm, root, registry):
    folder = Folder(root / "f", registry, {"Schema": "a.xsd", "Trace": "medium"})
    (folder / "a.xsd").write_text(f"""{XS}><xs:element name="HL7"><xs:complexType><xs:sequence>
        <xs:any processContents="lax" maxOccurs="unbounded"/></xs:sequence></xs:complexType>
        </xs:element><xs:element name="ZZZ.1.1.1" type="xs:integer"/></xs:schema>""")
    good = vxu("M1") + b"ZZZ|5\r"
    bad = vxu("M2") + b"ZZZ|Quixote\r"
    folder.drop("a.hl7", good, bad)
    assert smm.once(folder).status == REJECTED_OR_HELD
    assert registry.messages == [good]
    place = f"does not fit the schema a.xsd at segment {len(bad.splitlines())}"
    rejected, reason = folder.rejected("a.rejected.hl7")
    assert rejected == bad and place in reason and "Quixote" in reason
    assert "Quixote" in folder.history[1]["reason"] and place in folder.log
    summary = smm.run("rejects", root).stdout
    assert "schema" in summary
    assert "Quixote" not in folder.log + folder.read("smm.trace.txt").decode() + summary


def test_an_edit_to_an_included_file_applies(smm, root, registry):
    folder = Folder(root / "f", registry, {"Schema": "a.xsd"})
    (folder / "a.xsd").write_text(f'{XS}><xs:include schemaLocation="b.xsd"/></xs:schema>')
    folder.drop("a.hl7", vxu("M1"))
    smm.daemon(root)
    wait_until(lambda: "b.xsd cannot be opened" in folder.log)
    (folder / "b.xsd").write_text(f'{XS}><xs:element name="HL7"/></xs:schema>')
    wait_until(lambda: registry.messages == [vxu("M1")])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_schema_as_windows_saves_it(smm, root, encoding):
    folder = checker(root, a="")
    (folder / "a").write_bytes(schema().replace("\n", "\r\n").encode(encoding))
    assert preview(smm, folder, SHIP).status == ALL_ACCEPTED


def importing(place):
    return schema(first=f'<xs:import namespace="urn:n:2" schemaLocation="{place}"/>')


@pytest.mark.parametrize("files, fault", [
    ({"a": schema(), "b": schema()}, "a and b, which both declare the root {urn:n:1}Notice"),
    ({"a": schema(crew="xs:nothing")}, "a:4: "),
    ({"a": schema()[:-3]}, "a:5: "),
    ({"a": ""}, "a is not XML"),
    ({"a": importing("../other.xsd")}, "other.xsd is outside the connection's folder"),
    ({"a": importing("link.xsd")}, "link.xsd is outside the connection's folder"),
    ({"a": importing("missing.xsd")}, "a:2: missing.xsd cannot be opened"),
    ({"a": schema(first='<xs:include schemaLocation="b"/>')}, "a:2: b cannot be opened"),
])
def test_a_faulty_schema_stops_the_folder(smm, root, files, fault):
    folder = checker(root, **files)
    (root / "other.xsd").write_text(schema("urn:n:2"))
    (folder / "link.xsd").symlink_to(root / "other.xsd")
    result = preview(smm, folder, SHIP)
    assert result.status == SETUP_PROBLEM
    assert fault in result.stderr and result.stderr.count("\n") == 1


def test_an_import_is_never_fetched(smm, root, registry):
    result = preview(smm, checker(root, a=importing(registry.url.replace("https", "http"))), SHIP)
    assert "smm fetches nothing" in result.stderr and registry.connections == []


def test_the_cdc_schema(smm, root):
    folder = checker(root, cdc="")
    shutil.copy(shared_file("formats/wsdl/cdc-iis-2011.xsd"), folder / "cdc")
    echo = '<connectivityTest xmlns="urn:cdc:iisb:2011"><echoBack>x</echoBack></connectivityTest>'
    assert preview(smm, folder, echo).status == ALL_ACCEPTED
    assert "not expected" in preview(smm, folder, echo.replace("echoBack", "echo")).stdout


@pytest.mark.parametrize("lines, fault", [
    (["Type: RAW", "Format: FILE", "Schema: a"], "FILE has no XML form"),
    (["Type: RAW", "Format: XML", "Ordering Key: PID-3"], "Ordering Key is not a path in XML"),
    (["Type: RAW", "Format: XML", "RXA Filter Facility Id: A"], "is for HL7 only"),
    (["Type: RAW", "Format: XML", "Custom Transformations:", "+ PID-5=x"], "is for HL7 only"),
    (["Source: MLLP", "Listen: 127.0.0.1:9", "Schema: a"], "no effect without a Type"),
])
def test_a_key_that_cannot_apply_is_a_fault(smm, root, lines, fault):
    assert fault in preview(smm, connection(root / "f", *lines), SHIP).stderr


def test_ordering_key_replaces_the_formats_own(smm, folder):
    folder.configure({"Ordering Key": "MSH-10"})
    folder.drop("a.hl7", vxu("M1"))
    assert smm.once(folder).status == ALL_ACCEPTED
    assert folder.history[0]["ordering_key"] == "M1"
