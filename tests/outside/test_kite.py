"""Morphline commands against Kite's own, on the same values."""

import base64
import io
import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import fastavro
from kept import kept_fields

BUILDERS = {
    "stdlib": """AddCurrentTime AddValues AddValuesIfAbsent Contains ConvertTimestamp DecodeBase64 DropRecord Equals
        ExtractURIComponent ExtractURIComponents ExtractURIQueryParameters FindReplace GenerateUUID Grok IfThenElse
        LogDebug LogError LogInfo LogTrace LogWarn Not Pipe RemoveFields RemoveValues ReplaceValues SetValues Split
        SplitKeyValue ToByteArray ToString Translate TryRules""",
    "stdio": "ReadClob ReadCSV ReadLine ReadMultiLine",
    "avro": "ExtractAvroPaths ReadAvro ReadAvroContainer",
    "json": "ExtractJsonPaths ReadJson",
}
IMPORTS = [f"org.kitesdk.morphline.{part}.{name}Builder" for part, names in BUILDERS.items() for name in names.split()]


def morphline(commands, before=(), after=()):
    """`commands` may instead be HOCON that defines an object `r`, whose members then become fields."""
    is_hocon = isinstance(commands, str)
    chain = [*before, *([{"setValues": "RESULT"}] if is_hocon else commands), *after]
    text = json.dumps([{"id": "m", "importCommands": IMPORTS, "commands": chain}], ensure_ascii=False)
    return f"morphlines : {text}\n".replace('"RESULT"', "${r}") + (commands if is_hocon else "")


def by_kite(home, cases):
    """For each case, the records that each of its values gives."""
    lines = []
    for number, (commands, values) in enumerate(cases):
        path = home.write(f"kite{number}.conf", morphline(commands))
        lines += [f"{path} {base64.b64encode(value.encode()).decode()}\n" for value in values]
    # Kite's time is that of Java 8, whose root locale has the whole English names.
    java = ["java", "-Djava.locale.providers=COMPAT", "-Dfile.encoding=UTF-8", "-cp", f"{os.environ['JARS']}/kite/*"]
    command = [*java, Path(__file__).parent / "java/Kite.java", home.write("cases", "".join(lines))]
    printed = subprocess.check_output(command, cwd=home.path, env=home.environment, text=True, timeout=600)

    def fields(record):
        found = defaultdict(list)
        for word in record.split():
            name, value = base64.b64decode(word).decode().split("=", 1)
            found[name].append(value)
        return dict(found)

    outcomes = iter([fields(record) for record in line.split(";")[:-1]] for line in printed.splitlines())
    return [[next(outcomes) for _ in values] for _, values in cases]


def as_texts(value):
    return [one if isinstance(one, str) else json.dumps(one) for one in (value if isinstance(value, list) else [value])]


def by_us(home, commands, values):
    """The records that each value gives."""
    home.write("in.jsonl", "".join(json.dumps({"n": n, "v": value}) + "\n" for n, value in enumerate(values)))
    before = [
        {"readJson": {}},
        {"extractJsonPaths": {"paths": {"input_i": "/n", "v_ss": "/v"}}},
        {"removeFields": {"blacklist": ["glob:_attachment*"]}},
    ]
    home.write("ours.conf", morphline(commands, before, [{"generateUUID": {}}]))
    outcome = home.attempt("batchindexing", "in.jsonl", "--morphline-file", "ours.conf", "--overwrite", "--skip-bad")
    assert outcome.returncode in (0, 1), outcome.stderr
    records = [[] for _ in values]
    if outcome.returncode == 0:
        for document in kept_fields(home).values():
            number = document.pop("input_i")
            records[number].append({name: as_texts(value) for name, value in document.items()})
    return records


def check(home, cases):
    differences = []
    for (commands, values), theirs in zip(cases, by_kite(home, cases), strict=True):
        if not any(theirs):
            differences.append(f"Kite refuses all of {commands}")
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
        assert by_us(home, commands, values) == theirs == [[]], commands


HOCON = [
    "r\n\n{ a\n:\n1, includeFoo : x, include-b = y\n, c { d : 2 }, }",
    '# a """ in a comment\nr { a : b // and """ here\n c : "#no // comment" }',
    'r { a : """one\n "two" \\n""""", b : "\\u00e9\\t\\"\\/\\ud83d\\ude00", c : ""x"" }',
    "r { a :  one  two\tthree , b : 1.5 x, c : true false, d : /a/b-c.d, e : 10 null, f : -1x, g : null, h : 3.25 }",
    'r { a b : 1, "c".d : 2, e.f.g : 3, 15 : 4, true : 5 }\nr.e.f.h : 6',
    "r { a { x : 1 }, a { y : 2 }, b { x : 1 }, b : null, b { y : 2 }, c : 1, c { x : 1 }, d { x : 1 }, d : 2 }",
    "r { a : [1, 2,] [3], b : [x\ny\n,z], c : [one two, 3 4], d : [] }",
    "base { x : 1, y : 2 }\nr : ${base} { y : 3 } { z : ${base.x}${base.y} }",
    'r { a : ${later}" "${later}  s, b : ${"q.k"}, c : ${n.m} }\nlater : 1\nlater : 2\n"q.k" : v\nn { m : [${later}] }',
    "r { a : 1, a : ${?NONE}, b : ${?NONE}, c : [${?NONE}, 2], d : x${?NONE}y, e : ${?NONE} [1] }",
    "r { a : ${FROM_OUTSIDE}, b : ${?FROM_OUTSIDE}/x, c : ${?HIDDEN} }\nHIDDEN : null",
    'p : a\np : ${p}":b"\np : ${p}":c"\nl : [1]\nl : ${l} [2]\nl += 3\nm += 4\nr { p : ${p}, l : ${l}, m : ${m} }',
    "r { a { c : 1 } }\nr : ${r.a}\nr { a : 2 }",
    'top : 7\nr { a : 0, b : 0\ninclude "parts/part.conf"\nb : 9 }',
    'r { include "parts/bare"\ninclude "absent.conf"\ninclude file("parts/inner.conf") }',
]
NOT_HOCON = ["r { a : 1", "r { a : 1 } }", "r { a : [1,,2] }", "r { a : [,1] }", "r { a : 1 b : 2 }", "r { a }"]
NOT_HOCON += ["r { a : }", 'r { a : "x\ny" }', r'r { a : "\d" }', "r { a : x@y }", "r { a : [1] x }", "r { a..b : 1 }"]
NOT_HOCON += ["r { a : ${NONE} }", "r { a : ${r.b}, b : ${r.a} }", "r { a : ${r} }", 'r { a : """x }']


def test_hocon_is_read_as_typesafe_config_reads_it(home):
    home.environment |= {"FROM_OUTSIDE": "outside", "HIDDEN": "outside"}
    (home.path / "parts").mkdir()
    home.write("parts/part.conf", 'a : 1, b : 2, own : ${a}, outer : ${top}\ninclude "inner.conf"')
    home.write("parts/inner.conf", "{ inner : yes }")
    home.write("parts/bare.json", '{"a": 1, "b": 1}')
    home.write("parts/bare.conf", "b : 2")
    check(home, [(text, ["x"]) for text in HOCON])
    cases = [(text, ["x"]) for text in NOT_HOCON]
    for (text, values), theirs in zip(cases, by_kite(home, cases), strict=True):
        assert by_us(home, text, values) == theirs == [[]], text


def command(name, **parameters):
    return {name: parameters}


def parts(field="w"):
    """Makes several values of one."""
    return command("split", inputField="v_ss", outputField=field, separator="|")


def test_grok(home):
    (home.path / "patterns").mkdir()
    home.write("patterns/1", "# Numbers\nNUM x\nEITHER a|b\n\n  PAIR  %{NAME:key}=%{NUM:the_value:int}\n")
    home.write("patterns/2", "NUM [0-9]+\nNAME \\b[a-z]+\\b\n")
    files = {"dictionaryFiles": ["patterns"]}

    def grok(expression, values, **options):
        return [parts(), command("grok", expressions={"w": expression}, **files, **options)], values

    several = ["a=1", "a=1|b=2", "a=1|no", "no", "", "see a=1, b=2"]
    cases = [
        *[grok("%{PAIR}", several, numRequiredMatches=count) for count in ["atLeastOnce", "once", "all"]],
        grok("%{PAIR}", several, findSubstrings=True, numRequiredMatches="once", extract="inplace"),
        grok("%{PAIR}", several, extract=False),
        grok("%{NUM:n}-%{NUM:n}(?<rest>.*)(?<never>!)?", ["1-2", "1-2x"]),
        grok("%{NUM:n}(?<rest>.*)", ["1", "I"], addEmptyStrings=True, dictionaryString="NUM [IVX1]+"),
        grok("x%{EITHER}y", ["xa", "by", "xay"]),
        ([parts(), command("grok", expressions={"w": "(?<one>a)", "v_ss": "(?<two>.*b)"})], ["a|b", "a", "b"]),
        replace("%{PAIR}", "${the_value}:$1", ["a=1 b=2"], **files),
        ([command("split", inputField="v_ss", outputField="w", separator="%{NUM}", isRegex=True, **files)], ["a12b"]),
    ]
    check(home, cases)


def test_conditions_and_rules(home):
    def mark(text):
        return command("addValues", marks=text)

    def rules(*chains, **options):
        return command("tryRules", rules=[{"commands": chain} for chain in chains], **options)

    def when(*conditions):
        return command("if", conditions=conditions, then=[mark("then")], **{"else": [mark("else")]})

    is_a = command("equals", v_ss="a")
    is_time = command("convertTimestamp", field="v_ss", inputLocale="en_US", outputLocale="en")
    throws = rules([is_a])
    quiet = {"throwExceptionIfAllRulesFailed": False}
    logs = [command(f"log{level}", format="{}", args=["@{}"]) for level in ["Trace", "Debug", "Info", "Warn", "Error"]]
    chains = [
        [rules([mark("1"), is_a], [], [mark("2"), is_time], [mark("3")]), mark("after")],
        [rules([mark("1"), is_a], [mark("2")], copyRecords=False)],
        [rules([mark("1")], [mark("2")]), command("contains", marks=["2"])],
        [rules([throws], [mark("2")])],
        [rules([throws], [mark("2")], catchExceptions=True)],
        [rules([is_a, command("dropRecord")], [mark("2")])],
        [when(rules([is_a], **quiet))],
        [when(throws)],
        [when(mark("tested"), is_time)],
        [when(command("grok", expressions={"v_ss": "(?<copied>a)"}))],
        [when(command("grok", expressions={"v_ss": "(?<kept>a)"}, extract="inplace"))],
        [{"not": command("pipe", id="p", commands=[mark("1"), is_a])}, command("pipe", id="q", commands=logs)],
    ]
    check(home, [(chain, ["a", "b", "2013-02-03"]) for chain in chains])


def test_values(home):
    def split(**options):
        return [command("split", inputField="v_ss", separator=",", **options)]

    def pairs(**options):
        return [parts(), command("splitKeyValue", inputField="w", outputFieldPrefix="key-", **options)]

    def shape(field, pattern):
        return command("findReplace", field=field, pattern=pattern, replacement="right", isRegex=True)

    dictionary = {"a": "one", "b": 2, "c.d": "dotted"}
    lists = {"nameBlacklist": ["glob:?"], "valueBlacklist": ["regex:[a-c]"], "valueWhitelist": ["literal:b"]}
    chains = [
        [parts(), command("translate", field="w", dictionary=dictionary)],
        [parts(), command("translate", field="w", dictionary=dictionary, fallback=0)],
        [parts(), command("addValuesIfAbsent", w=["a", "z", "z"], all="@{w}!"), command("setValues", all=[])],
        [parts(), command("removeValues", **lists, nameCacheCapacity=5)],
        [parts(), command("replaceValues", **lists, replacement="gone")],
        [command("setValues", plain=["@{v_ss}"], n=3), command("toString", field="v_ss", trim="yes")],
        [command("addCurrentTime"), shape("timestamp", r"^\d{13}$"), command("addCurrentTime", field="v_ss")],
        [command("generateUUID", field="u", type="nonSecure"), shape("u", "^[-0-9a-f]{36}$")],
    ]
    cases = [(chain, ["a|b|a", "c.d", " c|x\u2003\t"]) for chain in chains]
    splits = [split(outputField="w", limit=2), split(outputField="w", addEmptyStrings=True, trim=False)]
    splits += [split(outputFields=["x", "y", "z"], limit=3, addEmptyStrings=True)]
    cases += [(chain, ["a, ,b , c,", ",,a,,b,c", "a"]) for chain in splits]
    splits = [pairs(), pairs(addEmptyStrings=True, trim=False), pairs(separator="[=:]+", isRegex=True)]
    cases += [(chain, ["a=1|b = 2=3|a==4|c=|d|e:5"]) for chain in splits]
    check(home, cases)


SPACED_URIS = """
    http://me:pw@www.example.org:8080/a%20b/../c;d?q=1+2&r=%C3%A9&q=%26&q&q=é%E9#top%21 HTTP://Example.ORG.
    /only/path?q= ?q=1 # file:///tmp/x http://a_b.org:1/ http://[::1]:80/ http://[::g]/ http://1.2.3.4 http://1.2.3.400/
    http://a:/ http://a:x/ http://a@b@c/ http:// http: :a 1a:b a/b:c http://a/%zz http://a/[b] http://a/?[b]
    http://é.org/é a#b#c //host urn:x:%41 http://a:99999999999/ http://-a/ http://7/ mailto:a@b?q=1 http://a/b|c
"""


def test_uris(home):
    given = {"inputField": "v_ss", "outputField": "out"}
    chains = [
        [command("extractURIComponents", inputField="v_ss", outputFieldPrefix="uri_")],
        [command("extractURIComponent", **given, component="host", failOnInvalidURI=True)],
        [command("extractURIQueryParameters", **given, parameter="q", charset="ISO-8859-1")],
        [command("extractURIQueryParameters", **given, parameter="q", maxParameters=1)],
    ]
    check(home, [(chain, [*SPACED_URIS.split(), "a b", ""]) for chain in chains])


def from_body(*commands, decoder="toByteArray"):
    body = command("setValues", _attachment_body="@{v_ss}", _attachment_mimetype="Text/Plain; x=y")
    return [body, command(decoder, field="_attachment_body"), command("setValues", v_ss=[]), *commands]


def test_readers_of_text(home):
    def read(name, values, **options):
        return from_body(command(name, charset="UTF-8", **options)), values

    log = ["one\n  a\r\n\n  b\ntwo\nthree\n  c\n", "  a\nb"]
    table = ['a, ,"c\nd",e\nlonger,than,twelve\n,x\n']
    limit = {"quoteChar": '"', "maxCharactersPerRecord": 12, "onMaxCharactersPerRecord": "ignoreRecord"}
    by_type = [command("readLine", charset="UTF-8", supportedMimeTypes=[kind]) for kind in ["text/csv", "text/*"]]
    rules = [{"commands": [reader, command("addValues", rule=number)]} for number, reader in enumerate(by_type)]
    paths = command("extractJsonPaths", paths={"out.a": "/a[]/b/"})
    cases = [
        *[
            read("readMultiLine", log, regex=r"\s+.*", negate=negate, what=what)
            for negate in [False, True]
            for what in ["previous", "next"]
        ],
        read("readClob", log, outputField="all"),
        read("readCSV", table, columns=["x", "y", "x"], **limit),
        read("readCSV", ["a,,c\n", "long,enough\n"], columns=["x"], addEmptyStrings=False, maxCharactersPerRecord=9),
        (from_body(command("tryRules", rules=rules)), ["a\nb"]),
        (
            from_body(command("readJson", outputClass="com.fasterxml.jackson.databind.JsonNode"), paths),
            ['{"a": [{"b": 1}]}'],
        ),
    ]
    check(home, cases)


def test_avro_with_the_writers_and_the_readers_schema(home):
    def record(name, *fields):
        return {"type": "record", "name": name, "namespace": "test", "fields": list(fields)}

    def field(name, kind, **options):
        return {"name": name, "type": kind, **options}

    def encoded(write):
        out = io.BytesIO()
        write(out)
        return [base64.b64encode(out.getvalue()).decode()]

    colour = field("colour", {"type": "enum", "name": "Colour", "symbols": ["RED", "BLUE"]})
    tags = field("tags", {"type": "array", "items": ["int", "string"]})
    place = field("place", ["null", record("Place", field("town", "string"), field("zip", "int"))])
    writer = record(
        "Note", field("title", "string"), field("size", "int"), field("secret", "long"), colour, tags, place
    )
    reader = record(
        "Note",
        field("heading", "string", aliases=["title"]),
        field("size", "double"),
        field("added", ["string", "null"], default="usual"),
        field("place", [record("Place", field("town", "string")), "null"]),
        colour,
    )
    data = [
        {
            "title": "é",
            "size": 3,
            "secret": 1 << 40,
            "colour": "RED",
            "tags": [1, "x"],
            "place": {"town": "T", "zip": 5},
        },
        {"title": "b", "size": -7, "secret": 0, "colour": "BLUE", "tags": [], "place": None},
    ]
    bare = encoded(lambda out: [fastavro.schemaless_writer(out, writer, datum) for datum in data])
    container = encoded(lambda out: fastavro.writer(out, writer, data, codec="deflate"))
    as_json = io.StringIO()
    fastavro.json_writer(as_json, writer, data)
    in_json = encoded(lambda out: out.write(as_json.getvalue().encode()))
    home.write("writer.avsc", json.dumps(writer))
    home.write("reader.avsc", json.dumps(reader))
    names = ["title", "heading", "size", "secret", "added", "colour", "tags", "place/town", "place/zip"]
    paths = command("extractAvroPaths", paths={name.replace("/", "_"): f"/{name}" for name in names})

    def read(name, values, **options):
        return from_body(command(name, **options), paths, decoder="decodeBase64"), values

    cases = [
        read("readAvro", bare, writerSchemaFile="writer.avsc"),
        read("readAvro", bare, writerSchemaString=json.dumps(writer), readerSchemaFile="reader.avsc"),
        read("readAvro", in_json, writerSchemaFile="writer.avsc", isJson=True),
        read("readAvro", in_json, writerSchemaFile="writer.avsc", readerSchemaFile="reader.avsc", isJson=True),
        read("readAvroContainer", container + bare, readerSchemaString=json.dumps(reader), schemaCacheCapacity=1),
    ]
    check(home, cases)
