"""Custom Transformations, from the config to the registry. Each table goes through one run."""

import datetime
import os
import re

from harness.folder import PASSWORD, Folder
from harness.memory import once_under_cap
from harness.messages import vxu
from harness.process import ALL_ACCEPTED, REJECTED_OR_HELD, SETUP_PROBLEM
from harness.rules import accept_wrapped, read_cases, with_rules

MSH = "MSH|^~\\&|EHR|CLINIC|IIS|STATE|20260102||VXU^V04|M1|P|2.5.1"
ODD_MSH = "MSH#@!$%#EHR#CLINIC#IIS#STATE#20260102##VXU@V04#M1#P#2.5.1"
SHORT_MSH = MSH.replace("&", "")


def text(segments):
    """Segments parted by " / ". They get the usual MSH unless they have one."""
    lines = segments.split(" / ")
    if not any(line.startswith("MSH") for line in lines):
        lines.insert(0, MSH)
    return "".join(f"{line}\r" for line in lines if line)


class Fleet:
    """Connections to one registry, which tells them apart by their URLs."""

    def __init__(self, root, registry):
        self.root, self.registry, self.folders = root, registry, {}
        registry.answer = accept_wrapped

    def add(self, name, rules, content, settings=None, file_name="a.hl7"):
        number = str(len(self.folders))
        keys = {"URL": f"{self.registry.url}/{number}"} | (settings or {}) | with_rules(*rules)
        self.folders[name] = Folder(self.root / number, self.registry, keys)
        self.folders[name].drop(file_name, content)
        return self.folders[name]

    def received(self, name):
        path = f"/iis/{self.folders[name].path.name}"
        return "".join(r.message.decode() for r in self.registry.requests if r.path == path)

    def check(self, expected):
        assert {name: self.received(name) for name in expected} == expected


def test_the_case_file(smm, root, registry):
    fleet, cases = Fleet(root, registry), read_cases("transform.jsonl")
    keys = {"User Id": "userid", "Password": "password", "Facility Id": "facilityid",
            "Other Id": "otherid"}
    for case in cases:
        fleet.add(case["name"], case["rules"], case["input"].encode(),
                  {key: case["config"][name] for key, name in keys.items()},
                  case["config"]["filename"])
    status = smm.once(root).status
    fleet.check({case["name"]: case["expected"] for case in cases})
    assert status == ALL_ACCEPTED


def rxa(source, status=""):
    return f"RXA|||||||||{source}|||||||||||{status}"


SOURCE = "OBX|{0}|CE|30963-3^Vaccine Funding Source^LN|{0}|VXC50^Public^CDCPHINVS||||||F|"

# Rules parted by "; ", the message, and what is sent.
FURTHER_CASES = [
    # Paths
    ("PID-1.0=X; PID-2=[PID-1.0]", "PID|A^B", "PID|X^B|X|"),
    ("OBX-1*=X", "OBX|A~B / OBXX|C / OBX", "OBX|X~B| / OBXX|C / OBX|X|"),
    ("OBX-1.2#2*=X", "OBX|A / OBX|B~C", "OBX|A~^X| / OBX|B~C^X|"),
    ("RXA#3:OBX-1=X; ORC:OBX-1*=Y", "RXA| / OBX|1", "RXA| / OBX|1"),
    ("RXA:OBX-1*=X", "OBX|0 / RXA| / OBX|1 / RXA| / OBX|2", "OBX|0 / RXA| / OBX|X| / RXA| / OBX|2"),
    ("PID-1=[MSH-2]", "PID|", "PID|^~\\&|"),
    ("Z01-9999=", "Z01", "Z01" + "|" * 10000),
    # Assignment
    ("PID-1=1", "PID|1", "PID|1|"),
    ("PID-1.3.2#2=", "PID|1", "PID|1|"),
    ("PID-1 += B; PID-2+=[TRUNC 1]", "PID|A&C^D|EF", "PID|A&CB^D|EFE|"),
    ("PID-1=A|B]", "PID|1|2", "PID|A|B]|2"),
    ("PV1+=|[USERID]", "PV1|1", "PV1|1|clinic_user"),
    ("ZPI=[PID]; OBX*=|X", "PID|1|A^B / ZPI|9 / OBX|1 / OBX",
     "PID|1|A^B / ZPI|1|A^B / OBX|X / OBX|X"),
    ("PID-2=[PID-1]", "PID|[USERID]", "PID|[USERID]|[USERID]|"),
    ("MSH-10=N; PID-1=[control_id][Space][MSH-10]", "PID|",
     MSH.replace("M1", "N") + " / PID|M1 N|"),
    ("OBX-1*=[OBX#1-1]+", "OBX|A / OBX|B", "OBX|A+| / OBX|A+|"),
    ("OBX-1*=[RXA:OBX-2]", "RXA| / OBX||A / OBX||B", "RXA| / OBX|A|A / OBX|A|B"),
    ("PID-1=[OTHERID]", "PID|A^B", "PID|^B|"),
    ("PID-1=~5", "PID|A", "PID|~5|"),
    # Functions
    ("PID-1=[MAP 'a'=>one , 'A'=>two]", "PID|A", "PID|one|"),
    ("PID-1=[MAP Default=>'z','a'=>'x']", "PID|A", "PID|x|"),
    ("PID-1=[MAP 'default'=>'x']", "PID|A", "PID|A|"),
    ("PID-1=[MAP 'É&b'=>'[USERID]-[PID-2]']", "PID|é&B|C", "PID|clinic_user-C|C"),
    ("PID-1=[MAP 'O''Neil'=>'a]=>''b']", "PID|o'neil", "PID|a]=>'b|"),
    ("PID-1=[trunc 2]; PID-2=[TRUNC 0]", "PID|😀é😀|A", "PID|😀é||"),
    ("OBX-1*=[modify DTM for WebIZ]", "OBX|20240102 / OBX| / OBX|2024010203040506.123456+05",
     "OBX|202401020000000000-0000| / OBX|| / OBX|202401020304051234+0500|"),
    # Conditions
    ("PID-1=A if[SPACE]21+; PID-2=call if needed", "PID|", "PID|A if 21+|call if needed|"),
    ("PID-1= if 18+; PID-2=B  if  18-", "PID|A||||||2095010", "PID||B|||||2095010"),
    ("PID-7=20950101; clear PID-1 if 18+", "PID|A||||||19500101", "PID|A||||||20950101|"),
    ("insert segment ZZZ last if missing if 18+; clean if 18-", "", f"{MSH}| / ZZZ|"),
    ("RXA-1*=H if historical", f"{rxa('08')} / {rxa('09')} / {rxa('1')}",
     f"RXA|H{rxa('08')[4:]} / {rxa('09')} / {rxa('1')}"),
    ("RXA-1*=X if refusal if non-admin", f"{rxa('01', 'RE')} / {rxa('', 'CP')}",
     f"{rxa('01', 'RE')} / {rxa('', 'CP')}"),
    ("ORC-1*=X if administered", f"ORC| / {rxa('00')} / ORC| / ORC| / {rxa('01')}",
     f"ORC|X| / {rxa('00')} / ORC| / ORC| / {rxa('01')}"),
    ("RXR-1*=X if administered", f"ORC| / {rxa('01')} / RXR| / {rxa('00')} / RXR|",
     f"ORC| / {rxa('01')} / RXR| / {rxa('00')} / RXR|X|"),
    ("insert segment BTS last; BTS-1=X if administered", f"{rxa('00')} / {rxa('01')}",
     f"{rxa('00')} / {rxa('01')} / BTS|X|"),
    ("PID-1=X if administered if refusal", "PID|", "PID|"),
    # Commands
    ("CLEAR PID-1.0#2; Clear OBX*", "PID|A~B^C~D / OBX|1 / OBX|2", "PID|A~~D / OBX| / OBX|"),
    ("clear PID-1.1; clear PID-2.1.1", "PID|A&B^C|D&E", "PID|^C|&E"),
    ("clean", "PID|A^~^~|^B^^~~C|&|^| / PD1", f"{MSH}| / PID|A|^B~~C|&| / PD1|"),
    ("Clean No Last Slash", "PD1|| / PID|~A", "PD1 / PID|~A"),
    ("fix escape", r"NTE|\X0d0A\\.br\\H\|\X\|\XG\|\f\|\F|a" + "\\",
     r"NTE|\X0d0A\\.br\\H\|\E\X\E\|\E\XG\E\|\E\f\E\|\E\F|a\E" + "\\"),
    ("FIX ampersand escape", "NTE|\\&", "NTE|\\E\\\\T\\"),
    ("fix missing mother maiden first", "PID|1", "PID|1||||||"),
    ("fix missing mother maiden first ampersand", "PID||||||A / NK1||B^C&D|MTH / NK1||E^F|MTH",
     "PID||||||A^C\\T\\D| / NK1||B^C\\T\\D|MTH / NK1||E^F|MTH"),
    ("MSH-3=A^B; insert segment BHS before MSH", "",
     "BHS|^~\\&|A^B|CLINIC|IIS|STATE|20260102||||M1| / " + MSH.replace("EHR", "A^B")),
    ("Insert Segment NTE, ZZZ After OBX", "OBX|1 / OBX|2", "OBX|1 / NTE| / ZZZ| / OBX|2"),
    ("insert segment IN1,IN2 after PID if missing", "PID| / IN2|", "PID| / IN1| / IN2| / IN2|"),
    ("insert segment IN1,IN2,IN3 before ORC if missing", "IN3| / ORC|", "IN3| / ORC|"),
    ("insert segment IN1,IN2,IN3 before ORC if missing", "IN1| / ORC|", "IN1| / ORC|"),
    ("insert segment IN1,IN2 first if missing", "PID| / IN2|", "PID| / IN2|"),
    ("insert segment NTE after PID if missing", "PID|", "PID| / NTE|"),
    ("remove segment OBX", "OBX|1 / NTE|1 / OBX|2", "NTE|1 / OBX|2"),
    ("remove observation ab", "OBX|||AB^x / OBX|||ABC / OBX|||x^ab", "OBX|||ABC / OBX|||x^ab"),
    ("remove empty observations", "OBX| / OBX|||||^A / OBX|||||~A / OBX|||||&", "OBX|||||&"),
    ("remove repeat PID-1#3; remove repeat PID-2; remove repeat PID-9", "PID|A~B|C", "PID|A~B|"),
    ("remove repeat PID-1.2 valued b c", "PID|~^B C&D~^B C~^B C", "PID|~^B C&D~^B C"),
    ("remove repeat NK1-1#2*", "NK1|A~B~C / NK1|D~E", "NK1|A~C / NK1|D"),
    ("Run Procedure remove_vaccination_groups WHERE OBX#2-1 EQUALS x",
     "RXA|1 / OBX|X / RXA|2 / OBX|X / OBX|X&Y / ORC| / OBX|X", "RXA|1 / OBX|X / ORC| / OBX|X"),
    ("run procedure add_obx_for_funding_source_to_all_rxa",
     "ORC| / ORC| / RXA| / OBX|7 / NTE| / RXA| / OBX|||30963-3 / RXA|",
     f"ORC| / ORC| / RXA| / OBX|7 / NTE| / {SOURCE.format(8)} / RXA| / OBX|||30963-3 / RXA| / "
     + SOURCE.format(1)),
    # The message's own delimiters
    ("PID-2.2.2#2=A^B#C; PV1=|1|2", f"{ODD_MSH} / PID#a|b^c / PV1#",
     f"{ODD_MSH} / PID#a|b^c#!@%A@B$F$C# / PV1#1#2"),
    ("fix escape ampersand; clean; PID-2=[MAP 'a&b'=>x]", f"{ODD_MSH} / PID#%$&\\@!##",
     f"{ODD_MSH}# / PID#$T$$E$&\\##"),
    ("PID-1=[MAP 'a&b'=>x]", f"{ODD_MSH} / PID#A%B", f"{ODD_MSH} / PID#x#"),
    ("run procedure ADD_OBX_FOR_FUNDING_SOURCE_TO_ALL_RXA", f"{ODD_MSH} / RXA#",
     f"{ODD_MSH} / RXA# / " + SOURCE.format(1).replace("|", "#").replace("^", "@")),
    ("fix ampersand; PID-2=C&D", f"{SHORT_MSH} / PID|A&B", f"{SHORT_MSH} / PID|A&B|C&D|"),
    ("MSH-2=^~\\&; PID-1.1.2=C", f"{SHORT_MSH} / PID|A&B", "PID|A&C|"),
]


def test_further_cases(smm, root, registry):
    fleet = Fleet(root, registry)
    for rules, before, _ in FURTHER_CASES:
        fleet.add((rules, before), rules.split("; "), text(before).encode())
    smm.once(root)
    fleet.check({(rules, before): text(after) for rules, before, after in FURTHER_CASES})


# Words of the complaint, and the rules that must draw it. No complaint may hold "hush".
FAULTY_RULES = {
    "not well formed": [
        "PID-3#2.1=hush", "pid-3=X", "PI-3=X", "PID-0=X", "PID#0-1=X", "PID-1.1.0=X", "PID-1#0=X",
        "PID-10000=X", "PID-99999999999999999999=X", "RXA*:OBX-1=X", "=hush", "clear",
        "PID-1=[PID-3#2.1]", "PID-1=[MAP a=>hush]", "PID-1=[MAP]", "PID-1=[MAP 'a'=>'hush]",
        "PID-1=[MAP 'a'=>x 'b'=>y]",
    ],
    "keep one": [
        "OBX#2-5*=X", "PID-1=X if 18+ if 19-", "remove segment OBX#2 all",
        "remove repeat PID-3#2 valued X",
    ],
    "the separator itself": ["MSH-1=X", "BHS-1=X", "PID-1=[FHS-1]", "clear MSH-1"],
    "has no parts": ["MSH-2.2=X"],
    "needs its MSH": ["clear MSH", "clear MSH-2", "remove segment MSH"],
    "needs its MSH-2": ["MSH-2=", "MSH-2=[TRUNC 0]", "MSH=|", "MSH=||hush"],
    "cannot become the MSH": ["MSH=[PID]"],
    "a second MSH": ["insert segment MSH last", "insert segment PD1,MSH after PID"],
    "a condition that smm does not know": [
        "RXA-5*=hush if Historical", "RXA-5*=99 if historic", "RXA-5*=99 if 21+", "PID-1=A IF 18-",
        "PID-1=A if 18", "RXA-5=A if nonadmin if 18+", "RXA-5=A if adminsitered",
        "clear PID-1 IF 18+", "clean if 21+", "remove repeat PID-3 valued A if 5-",
    ],
    "must start with |": ["PID=hush", "PID=", "PID=[PID-1]", "PID=[TRUNC 3]"],
    "only be copied to a whole": ["PID-1=[NK1]", "PID=|[NK1]", "PID-1=[MAP ''=>[NK1]]"],
    "cannot have a *": ["PID-1=[OBX-5*]"],
    "in capitals": ["PID-1=[userid]", "PID-1=[Filename]", "insert segment PD1",
                    "insert segment pd1 last"],
    "neither a token": ["PID-1=[hush]", "PID-1=[]", "PID-1=A[TRUNC 3]"],
    "not closed": ["PID-1=[hush"],
    "TRUNC takes one number": ["PID-1=[TRUNC]", "PID-1=[TRUNC -1]"],
    "the only MODIFY": ["PID-1=[MODIFY dtm]"],
    "test tool": [
        "PID-1=~50%hush", "set NAME=hush", "PID-1=[A1::PID-5]", "PID-7=[DOB]", "ZPI=[ZIP]",
        "ZPI=[VFC]", "PID-1=[VAC3_LOT]", "PID-1=[MAP ''=>[BOY_MIDDLE]]",
    ],
    "no such procedure": ["run procedure FIRST_NAME_TYPO", "run procedure"],
    "neither an assignment": ["hush", "remove PID", "insert PID last"],
    "kind of dose": ["clear RXA-5 if historical", "remove segment RXA if historical"],
    "do not belong": [
        "clean up", "clear PID-1 PID-2",
        "remove segment OBX NTE", "remove empty observations now",
        "insert segment PD1 last if absent",
        "run procedure ADD_FUNDING_ELGIBILITY_TO_ALL_RXA twice",
    ],
    "one or more of": ["fix", "fix everything"],
    "no scope, field or *": ["remove segment OBX*", "remove segment RXA#2:OBX"],
    "one whole segment": ["insert segment NTE after OBX*", "insert segment NTE after OBX-1"],
    "one code": ["remove observation", "remove observation A B"],
    "can repeat": ["remove repeat PID", "remove repeat MSH-2"],
    "text to look for": ["remove repeat PID-3 valued", "remove repeat PID-3 valued A all"],
    "not empty": [
        f"run procedure REMOVE_VACCINATION_GROUPS {rest}"
        for rest in ["", "where RXA-20 equals ''", "where RXA-20 equals A B", "where RXA equals A"]
    ],
}


def test_a_faulty_rule_is_a_set_up_problem_that_names_its_line(smm, root, registry):
    fleet = Fleet(root, registry)
    complaints = {rule: words for words, rules in FAULTY_RULES.items() for rule in rules}
    for rule in complaints:
        fleet.add(rule, ["MSH-4=A", rule], vxu("M1"))
    assert smm.once(root).status == SETUP_PROBLEM
    assert registry.requests == []
    for rule, folder in fleet.folders.items():
        line = len(folder.config.read_text().splitlines())
        complaint = f"smm.config.txt:{line}: .*{re.escape(complaints[rule])}"
        assert re.search(complaint, folder.log), rule
        assert "hush" not in folder.log, rule
        assert folder.markers == ["smm-has-setup-problem"], rule
        assert folder.names("backup") == ["a.hl7"] and "a.hl7" in folder.names("request"), rule


def test_a_rule_in_latin_1_is_refused_with_the_cure(smm, root, registry):
    folder = Fleet(root, registry).add("accent", ["PID-11.3=San Jose"], vxu("M1"))
    folder.config.write_bytes(folder.config.read_bytes().replace(b"Jose", b"Jos\xe9"))
    assert smm.once(root).status == SETUP_PROBLEM
    assert "save the file as UTF-8" in folder.log


def test_dates_and_birthdays_are_local(smm, root, registry):
    # A zone whose date is not UTC's, and where midnight is more than an hour away.
    hours = -14 if datetime.datetime.now(datetime.timezone.utc).hour < 12 else 14
    zone = datetime.timezone(datetime.timedelta(hours=hours))
    start = datetime.datetime.now(zone).replace(microsecond=0)
    days = {"TOMORROW": 1, "TODAY": 0, "YESTERDAY": -1, "DAY_BEFORE_YESTERDAY": -2,
            "THREE_DAYS_AGO": -3}
    fleet = Fleet(root, registry)
    tokens = "|".join(f"[{token}]" for token in ["NOW", "NOW_NO_TIMEZONE", *days])
    fleet.add("dates", [f"ZZZ=|{tokens}"], text("ZZZ|").encode())
    today = int(f"{start:%Y%m%d}")
    births = {today - 180000 + 1: "18-19-", today - 180000: "18+19-",
              today - 190000 + 1: "18+19-", today - 190000: "18+19+"}
    rules = [f"PID-1+={age} if {age}" for age in ["18+", "18-", "19+", "19-"]]
    for born in births:
        fleet.add(born, rules, text(f"PID|||||||{born}").encode())
    smm.once(root, environment={"TZ": f"XXX{-hours:+d}"})

    now, without_zone, *dates = fleet.received("dates").split("\r")[1].split("|")[1:]
    assert start <= datetime.datetime.strptime(now, "%Y%m%d%H%M%S%z") <= datetime.datetime.now(zone)
    assert now == f"{without_zone}{start:%z}"
    assert dates == [f"{start + datetime.timedelta(days=n):%Y%m%d}" for n in days.values()]
    fleet.check({born: text(f"PID|{ages}||||||{born}") for born, ages in births.items()})


def declaring(charset, segments):
    return text(f"{MSH}||||||{charset}| / {segments}")


def test_text_is_written_in_the_charset_that_the_message_declares(smm, root, registry):
    # Rules, settings, the message and its codec, and what is sent and its codec.
    cases = {
        "latin-1": (["PID-1=[TRUNC 3]", "PID-2=[MAP 'É'=>ü]"], {},
                    declaring("8859/1", "PID|Zoëy|é|ß"), "l1",
                    declaring("8859/1", "PID|Zoë|ü|ß"), "l1"),
        "was ascii": (["PID-1=ü"], {}, declaring("8859/1", "PID|"), "ascii",
                      declaring("8859/1", "PID|ü|"), "l1"),
        "undeclared": (["PID-1=ü"], {}, text("PID|"), "ascii", text("PID|ü|"), "utf-8"),
        "by the key": (["PID-1=€"], {"Charset": "Windows-1252"}, text("PID|"), "ascii",
                       text("PID|€|"), "cp1252"),
        "by a mark": (["PID-1=ü"], {"Charset": "Windows-1252"}, text("PID|"), "utf-16",
                      text("PID|ü|"), "utf-8"),
        "declared anew": (["MSH-18=UNICODE UTF-8"], {}, declaring("8859/1", "PID|é"), "l1",
                          declaring("UNICODE UTF-8", "PID|é"), "utf-8"),
        # The second bytes of these characters are | and \.
        "big5": (["PID-2=X", "fix escape"], {}, declaring("BIG-5", "PID|四許|"), "big5",
                 declaring("BIG-5", "PID|四許|X|"), "big5"),
    }
    fleet = Fleet(root, registry)
    for name, (rules, settings, before, codec, _, _) in cases.items():
        fleet.add(name, rules, before.encode(codec), settings)
    assert smm.once(root).status == ALL_ACCEPTED
    for name, (*_, after, codec) in cases.items():
        assert fleet.received(name) == after, name
        assert fleet.folders[name].read("sent/a.hl7") == after.encode(codec), name


def test_a_message_that_cannot_take_a_rule_is_rejected_as_it_was(smm, root, registry):
    cases = {
        r"rule 2 .*\(PID-2\).*ISO-8859-1": (["PID-1=é", "PID-2=Łucja", "PID-3=x"],
                                            declaring("8859/1", "PID|")),
        r"rule 1 .*ASCII": (["PID-1=é"], declaring("ASCII", "PID|")),
        r"MSH-18 to ISO-8859-1": (["MSH-18=8859/1"], text("PID|Łucja")),
        r"rule 1 .*does not declare": (["PID-1.1.2=X"], text(f"{SHORT_MSH} / PID|")),
        r"rule \d+ .*grow by more than": (["PID-1+=[PID-1]"] * 60, text("PID|x")),
        r"rule 1 .*\(OBX-9999\*\).*grow": (["OBX-9999*=X"], text("PID|") + "OBX|\r" * 50000),
    }
    fleet = Fleet(root, registry)
    for reason, (rules, message) in cases.items():
        fleet.add(reason, rules, message.encode())
    assert smm.once(root).status == REJECTED_OR_HELD
    assert registry.requests == []
    for reason, (_, message) in cases.items():
        segments, comments = fleet.folders[reason].rejected("a.rejected.hl7")
        assert segments == message.encode() and re.search(reason, comments), comments
        assert "ucja" not in comments + fleet.folders[reason].log


def test_a_file_name_stays_in_its_field(smm, root, registry):
    fleet = Fleet(root, registry)
    name = os.fsdecode(b"a\rRXA|1\n\xff\xc3\xa9.hl7")
    fleet.add("odd", ["PID-1=[FILENAME]"], text("PID||2").encode(), file_name=name)
    smm.once(root)
    fleet.check({"odd": text(r"PID|a\X0D\RXA\F\1\X0A\\XFF\é.hl7|2")})


def test_whatever_comes_from_the_password_is_masked(smm, root, registry):
    fleet = Fleet(root, registry)
    folder = fleet.add("all", [
        "MSH-10=[PASSWORD]", "PID-3=[MSH-10]", "PID-4=a[PASSWORD]", "PID-4=[TRUNC 5]",
        "PID-5=[PASSWORD]", f"PID-5=[MAP '{PASSWORD}'=>derived, default=>other]", "PID-6=plain",
    ], text("PID|").encode())
    assert smm.once(root).status == ALL_ACCEPTED
    fleet.check({"all": text(f"{MSH.replace('M1', PASSWORD)} / PID|||s3cret|as3cr|derived|plain|")})
    shown = text(f"{MSH.replace('M1', '***')} / PID|||***|a***|***|plain|")
    assert folder.read("sent/a.hl7") == shown.encode()
    assert "s3cr" not in folder.log + str(folder.history)


def test_the_password_is_masked_when_it_is_typed_into_a_rule(smm, root, registry):
    fleet = Fleet(root, registry)
    folder = fleet.add("typed", [f"PID-3={PASSWORD}", "PID-4=[PID-3]"], text("PID|").encode())
    assert smm.once(root).status == ALL_ACCEPTED
    fleet.check({"typed": text(f"{MSH} / PID|||{PASSWORD}|s3cret|")})
    assert folder.read("sent/a.hl7") == text(f"{MSH} / PID|||***|***|").encode()


def test_a_huge_message_takes_many_rules_in_little_memory(smm, root, registry):
    group = f"ORC|\r{rxa('00')}\rOBX|1|{'x' * 200}\r"
    changed = f"ORC|\r{rxa('00')}\rOBX|P|{'x' * 200}|{'y' * 60}|\r{SOURCE.format(1)}\r"
    rules = ["OBX-1*=[PID-1] if administered", *["OBX-3*+=y"] * 60, "remove observation none",
             "run procedure ADD_OBX_FOR_FUNDING_SOURCE_TO_ALL_RXA"]
    fleet = Fleet(root, registry)
    fleet.add("huge", rules, (text("") + group * 20000 + "PID|P\r").encode())
    assert once_under_cap(smm, root).status == ALL_ACCEPTED
    last = changed.replace("|\rOBX|1|CE", "|\rPID|P\rOBX|1|CE")
    is_right = fleet.received("huge") == text("") + changed * 19999 + last
    assert is_right
