"""Fills the named folder with seeds, made from the project's own samples and test cases.

All targets get all seeds: libFuzzer drops those that teach it nothing.
"""

import hashlib
import json
import sys
from pathlib import Path
from xml.sax.saxutils import escape

CHECKOUT = Path(__file__).parents[2]
USUAL_VARIANT = b"\0"


def envelope(operation, **parameters):
    body = "".join(f"<{name}>{escape(text, {chr(13): '&#13;'})}</{name}>"
                   for name, text in parameters.items())
    return ('<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"><s:Body>'
            f'<{operation} xmlns="urn:cdc:iisb:2011">{body}</{operation}></s:Body></s:Envelope>')


def texts():
    for path in [*CHECKOUT.glob("samples/*.*"), CHECKOUT / "spool-layout/smm.config.txt"]:
        text = path.read_bytes().decode()
        yield text
        if path.suffix == ".hl7":
            yield envelope("submitSingleMessage", username="user", password="secret",
                           hl7Message=text)
    yield '* 1 FETCH (UID 7 FLAGS (\\Seen) X ("a\\"" {1}\r\n)) BODY[]<0> {2}\r\nhi)\r\n'
    yield ("From: a@b.test\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: "
           "text/plain; charset=utf-8; format=flowed\n\nHi \nall\nMSH|^~\\&|é\n-- \n--b\n"
           "Content-Type: message/rfc822\n\nContent-Type: text/xml; name=a.eml\n"
           "Content-Transfer-Encoding: base64\n\nCjxhLz4=\n--b--\n")
    yield ("UNA:+.?*'UNB+UNOC:4+A+B+1:2+R'\nUNG+X+A+B+1:2+G'UNH+1+X:D'FTX+é?':b*c'UNT+3+1'"
           "UNH+2+X'UNT+2+2'UNE+2+G'UNZ+1+R'")
    yield '<EDIFACT una=":+.? !"><UNB><UNB.1>UNOA</UNB.1></UNB><UNH><UNH.1/></UNH></EDIFACT>'
    yield '<HL7><MSH/><NTE><NTE.1><NTE.1.2>a<escape V="H"/></NTE.1.2></NTE.1></NTE></HL7>'
    yield "amqps://user:p%40ss@mq1.test/hub, AMQP://[::1]:5673"
    yield envelope("connectivityTest", echoBack="Hello")
    yield "<?xml version='1.0'?><!--a--><a b='>'><![CDATA[</a>]]><?c d?><a/></a>\n"
    yield '{"a":["\\u00e9",-1.5e3,true,null]}\n[\n{}\n]\n'
    yield ('{"table":"t","op":"upsert","version":1,"site":"s","key":{"a":1},"columns":{"b":{"base64'
           '":"AA=="},"c":"\\n"},"children":[{"table":"u","by":["a"],"rows":[{"d":null}]}]}')
    for case in json.loads((CHECKOUT / "tests/cases/wire-cases.json").read_bytes())["cases"]:
        yield case["config"].replace("{PORT}", "1")
        yield case["message"]
        yield case["reply"].get("body", "")
    for line in (CHECKOUT / "tests/cases/ack.jsonl").read_bytes().splitlines():
        yield json.loads(line)["reply"]
    for name in ["transform.jsonl", "rxa-filter.jsonl"]:
        for case in map(json.loads, (CHECKOUT / "tests/cases" / name).read_bytes().splitlines()):
            yield "\n".join([*case.get("rules", []), case["input"]])


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for text in texts():
        for encoding in ("utf-8", "utf-16"):
            seed = USUAL_VARIANT + text.encode(encoding)
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


main()
