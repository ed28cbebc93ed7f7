"""Morphline commands against Kite's own, on the same values."""

import base64
import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path

from kept import kept_fields

COMMANDS = ["ConvertTimestamp", "FindReplace", "Split", "RemoveFields", "SetValues"]
IMPORTS = [f"org.kitesdk.morphline.stdlib.{name}Builder" for name in COMMANDS]


def morphline(commands):
    return json.dumps(
        {"morphlines": [{"id": "m", "importCommands": IMPORTS, "commands": commands}]}, ensure_ascii=False
    )


def by_kite(home, cases):
    """For each case, the fields that each of its values gives, or None."""
    lines = []
    for number, (commands, values) in enumerate(cases):
        path = home.write(f"kite{number}.conf", morphline(commands))
        lines += [f"{path} {base64.b64encode(value.encode()).decode()}\n" for value in values]
    # Kite's time is that of Java 8, whose root locale has the whole English names.
    java = ["java", "-Djava.locale.providers=COMPAT", "-Dfile.encoding=UTF-8", "-cp", f"{os.environ['JARS']}/kite/*"]
    program = Path(__file__).parent / "java/Kite.java"
    printed = subprocess.check_output([*java, program, home.write("cases", "".join(lines))], text=True, timeout=600)

    def fields(line):
        found = defaultdict(list)
        for word in line.split():
            name, value = base64.b64decode(word).decode().split("=", 1)
            found[name].append(value)
        return dict(found)

    outcomes = iter(None if line == "refused" else fields(line) for line in printed.splitlines())
    return [[next(outcomes) for _ in values] for _, values in cases]


def by_us(home, commands, values):
    """The fields that each value gives, or None."""
    home.write("in.jsonl", "".join(json.dumps({"id": f"{n}", "v": value}) + "\n" for n, value in enumerate(values)))
    before = [{"readJson": {}}, {"extractJsonPaths": {"paths": {"id": "/id", "v_ss": "/v"}}}]
    home.write("ours.conf", morphline([*before, *commands]))
    outcome = home.attempt("batchindexing", "in.jsonl", "--morphline-file", "ours.conf", "--overwrite", "--skip-bad")
    assert outcome.returncode in (0, 1), outcome.stderr
    if outcome.returncode == 1:
        return [None] * len(values)
    documents = kept_fields(home)
    return [documents.get(f"{n}") for n in range(len(values))]


def check(home, cases):
    differences = []
    for (commands, values), theirs in zip(cases, by_kite(home, cases), strict=True):
        assert any(theirs), f"Kite refuses all of {commands}"
        for value, expected, found in zip(values, theirs, by_us(home, commands, values), strict=True):
            if found != expected:
                differences.append(f"{commands} of {value!r}: Kite gives {expected}, and we {found}")
    assert not differences, "\n".join(differences)


def time(formats, values, **options):
    given = {"inputFormats": [formats] if isinstance(formats, str) else formats} if formats else {}
    return [{"convertTimestamp": {"field": "v_ss", **given, **options}}], values


def test_times_are_read_as_kite_reads_them(home):
    millis = {"outputFormat": "unixTimeInMillis"}
    changes = ["2013-03-10 01:59", "2013-03-10 02:30", "2013-03-10 03:00", "2013-11-03 00:59", "2013-11-03 01:30"]
    old = ["0001-01-01 00:00", "1500-02-29 12:00", "1582-10-04 23:00", "1582-10-15 01:00", "1850-06-01 00:00"]
    cases = [
        time("dd/MM/yy", ["01/02/00", "01/02/68", "01/02/69", "31/12/99", "1/2/3", "01/02/1999", "01/02/", "x"]),
        time("M/d/y", ["2/1/99", "2/1/1999", "12/31/7"]),
        time("yyyy-MM-dd", ["13-02-03", "2013-2-3", "2013-02-03x", "2013- 2- 3", "2012-02-29"], **millis),
        time("yyMMddHHmmss", ["991231235959", "700101000000"]),
        time("yyyyMMdd", ["20130203", "2013023"]),
        time("yyyy-MM-dd hh:mm:ss", [f"2013-02-03 {hour}:05:06" for hour in ["00", "01", "11", "12", "13", "23"]]),
        time("yyyy-MM-dd h:mm a", [f"2013-02-03 {clock}" for clock in ["12:05 AM", "12:05 PM", "1:05 pm", "0:05 PM"]]),
        time("yyyy-MM-dd HH:mm a", ["2013-02-03 01:05 PM", "2013-02-03 13:05 AM"]),
        time(["yyyy-MM-dd kk:mm", "yyyy-MM-dd KK:mm a"], ["2013-02-03 24:05", "2013-02-03 11:05 PM"]),
        time("yyyy-MM-dd HH:mm:ss", ["2013-02-03 24:00:00", "2012-06-30 23:59:60", "2013-02-03 4:5:6"]),
        time("HH:mm:ss.SSS", ["04:05:06.5", "04:05:06.50", "04:05:06.500"]),
        time("yyyy-MM-dd HH", ["2013-02-03 04"]),
        time(["yyyy-DDD", "MMM d", "yyyy", "EEE MMM yyyy"], ["2012-060", "Feb 3", "2013", "Wed Feb 2013"]),
        time("EEE, d MMM yyyy", ["Sun, 3 Feb 2013", "monday, 3 FEBRUARY 2013", "Sun, 3 Febr 2013"]),
        time("EEEE MMMM d yyyy", ["Sun Feb 3 2013", "Sunday May 5 2013"]),
        time("h 'o''clock' a, yyyy", ["5 o'clock PM, 2013"]),
        time(
            "yyyy-MM-dd HH:mm Z", [f"2013-07-03 04:05 {zone}" for zone in ["+0130", "-0800", "GMT+1:30", "PST", "UTC"]]
        ),
        time("yyyy-MM-dd HH:mm z", [f"2013-01-03 04:05 {zone}" for zone in ["EDT", "CST", "CEST", "GMT", "+0100"]]),
        time("yyyy-MM-dd HH:mm z", ["2013-01-03 04:05 CST"], inputTimezone="Asia/Shanghai"),
        time(["yyyy HHX", "yyyy HHXX", "yyyy HHXXX"], [f"2013 04{zone}" for zone in ["Z", "+01", "-0130", "+01:30"]]),
        time("yyyy-MM-dd HH:mm", changes + old, inputTimezone="America/Los_Angeles", **millis),
        time("yyyy-MM-dd HH:mm", ["2013-10-27 01:30", "2013-03-31 01:30", *old], inputTimezone="Europe/London"),
        time(None, ["2013-11-03T01:30:00.250Z", "2013-02-03T04:05:06", "2013-02-03"], inputTimezone="America/Denver"),
        time(None, ["Sun Feb 3 04:05:06 2013", "Sunday, 03-Feb-13 14:05:06 GMT", "Sun, 03 Feb 2013 04:05:06 PST"]),
        time("unixTimeInMillis", ["1500", "-1500", "1.5"], outputFormat="unixTimeInSeconds"),
    ]
    check(home, cases)


def test_times_are_written_as_kite_writes_them(home):
    instants = ["0", "1359864306007", "1372939200070", "-2500000000000", "-30000000000000", "951782400000"]
    patterns = ["y yy yyy yyyyy M MM MMM MMMM d ddd D DDD E EEEE u", "H HH k kk K KK h hh a m mm s ss S SS SSSS"]
    patterns += ["Z X XX XXX 'at''' ''"]
    zones = ["UTC", "Asia/Kathmandu", "America/St_Johns"]
    cases = [
        time("unixTimeInMillis", instants, outputFormat=pattern, outputTimezone=zone)
        for pattern in patterns
        for zone in zones
    ]
    check(home, cases)


TEXTS = ["café Ünï_9 ٣4 a-b", "a\u00a0b\u2003c\x0bd\te f", "one\r\ntwo\rthree\u2028four\x85\n", "x\n", "Kk\u212a éÉ ſs"]
TEXTS += ["<a>[b]:&~^$ {1} \\", "aaab abc", "x\r\n"]
SPACED_PATTERNS = r"""
    \w+ \W \d \D+ \s \S+ [\w-]+ [^\w\s] [\W\d] \b \B. \b\w+\b \h \H+ \v \V+ \R . .* (?s). (?d). ^ $ .$ \s+$ \Z \z
    \A. (?m)^ (?m)$ (?m)^.+$ (?md)$ (?d)$ (?i)k (?i)É (?i)[a-k]+ (?i)[^S] (?iu)É (?iu)[à-ÿ] (?i:K)k (a(?i)A)A
    (?i)k(?-i)k (?U)\w+ (?U)\d (?U)\s (?U)\p{Alpha}+ \p{Alpha}+ \p{Lower} \p{Upper} \P{Alnum} \p{Punct} \p{Digit}
    \p{Space} \p{Blank} \p{Graph}+ \p{Print}+ \p{Cntrl} \p{XDigit} \p{ASCII}+ (?i)\p{Lower} (?i)\p{Lu} \p{L}+ \pL
    \p{Lu} \p{IsLatin}+ \p{IsAlphabetic}+ \p{IsDigit} \p{sc=Arabic} [[:alpha:]] \<a\> [a-c&&[^b]] [a[0-9]] []a]
    [^]a] [+--] [~~a] [a&b] [a\-c] [\]] \Q[b]:\E \Q^$ [\Qa-c\E] \x41|\u00e9|\0141|\cI \x{1F600} \uD83D\uDE00 a*+a
    a++b (?>a+)ab a+? a{2} a{1,}?b a* |a (?<=a)b a(?!a) (?x)a#c ] } \\ \_
"""
PATTERNS = [*SPACED_PATTERNS.split(), "(?x) a [a b] # c\n b", "e f"]


def replace(pattern, replacement, values, **options):
    given = {"field": "v_ss", "pattern": pattern, "replacement": replacement, "isRegex": True}
    return [{"findReplace": given | options}], values


def test_regular_expressions_match_as_javas_do(home):
    cases = [replace(pattern, "«$0»", TEXTS) for pattern in PATTERNS]
    # This text is apart, since Java lets an empty match cut such a character in two.
    cases += [replace(pattern, "«$0»", ["a😀b"]) for pattern in [".", r"\W", r"\x{1F600}", r"\uD83D\uDE00"]]
    check(home, cases)


def test_replacing_splitting_and_removing(home):
    def split(separator, values, **options):
        given = {"inputField": "v_ss", "outputField": "part_ss", "separator": separator, "isRegex": True}
        return [{"split": given | options}], values

    names = ["a_ss", "ab_ss", "b_ss", "é_ss", "c1_ss"]
    fill = {"setValues": dict.fromkeys(names, "x")}
    entries = [r"regex:\w_ss", "regex:a|b_ss", "glob:?_ss", "glob:{ab,c?}_ss", "glob:[a-b]_ss", "glob:[!av]_ss"]
    cases = [
        replace("(a)(x)?(b)", r"$3$2$10\$1\\", ["ab cab"]),
        replace("(.)" * 11, "$11$1$12", ["abcdefghijkl"]),
        replace("(?<first>a)(b)", "${first}!$2", ["ab cab"]),
        replace("a", "-", ["aaa"], replaceFirst=True),
        replace(r"a.\w", r"$1\x", [r"a.\w abc"], isRegex=False),
        replace("", "-", ["abc"], isRegex=False),
        *[split(separator, TEXTS) for separator in [r"\W+", r"\s+", r"\d", "(?<=a) ", "(?i)k"]],
        split(".", ["a.b..c"], isRegex=False),
        *[([fill, {"removeFields": {"blacklist": [entry]}}], ["x"]) for entry in entries],
    ]
    check(home, cases)


def test_what_java_refuses_is_refused(home):
    patterns = ["(", "a)", "[a", "*a", "a{", "a{,2}", r"\y", "[b-a]", "(?R)a", r"\p{Greek}", "%{WORD}", "(?P<n>a)"]
    cases = [replace(pattern, "-", ["a"]) for pattern in patterns]
    cases += [replace("(a)", replacement, ["a"]) for replacement in ["$2", "$", "$x", "\\"]]
    cases += [time(pattern, ["2013"]) for pattern in ["yyyy'", "yyyyq", "XXXX"]]
    for (commands, values), theirs in zip(cases, by_kite(home, cases), strict=True):
        assert by_us(home, commands, values) == theirs == [None], commands
