"""Real servers on loopback, and a corpus that makes several map tasks."""

import contextlib
import getpass
import json
import os
import random
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import boto3
import pyspark
import solr_home

JAVA = Path(__file__).resolve().parent / "java"
SECRET = "not-for-logs-4f1c"
SPARK_ENVIRONMENT = {
    "SPARK_HOME": str(Path(pyspark.__file__).parent),
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
}
SPARK_SETTINGS = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.ui.enabled": "false",
    "spark.master.rest.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}
ON_SPARK = ["-H", *(f"-D{name}={value}" for name, value in SPARK_SETTINGS.items())]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
    return found


def free_ports(count):
    """SeaweedFS also takes each port plus 10000, which must stay below those that the system hands out."""
    ports = []
    for port in random.sample(range(11000, 20000), 1000):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            socket.create_server(("127.0.0.1", port + 10000)).close()
            ports.append(port)
        if len(ports) == count:
            return ports


def write_corpus(folder, files=5):
    """Each file is over 4 MiB, and so a map task."""
    generator = random.Random(1)
    words = ["".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(30000)]
    folder.mkdir()
    for number in range(files):
        texts = (" ".join(words[int(30000 ** generator.random()) - 1] for _ in range(90)) for _ in range(6000))
        rows = (f"<DOC>\n<DOCNO>{number}-{row}</DOCNO>\n{text}\n</DOC>\n" for row, text in enumerate(texts))
        (folder / f"{number}.trec").write_text("".join(rows))
    return f"1\t{words[5]} {words[70]}\n2\t{words[900]} {words[2]} {words[4000]}\n"


@contextlib.contextmanager
def java(name, jars, *arguments, options=(), log):
    """Runs one of our launchers, and gives it with the words after `ready` in its output."""
    command = ["java", *options, "-cp", jars, JAVA / f"{name}.java", *arguments]
    with log.open("w") as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        process = subprocess.Popen(command, cwd=log.parent, text=True, **pipes)
        try:
            line = next((line for line in process.stdout if line.startswith("ready ")), None)
            assert line, log.read_text()[-3000:]
            yield process, line.split()[1:]
        finally:
            process.kill()
            process.wait()


class Hdfs:
    """Files go in and come out through WebHDFS, which shares no code with our client."""

    environment = {}

    def __init__(self, port, http_port):
        self.url, self.web = f"hdfs://127.0.0.1:{port}", f"http://127.0.0.1:{http_port}/webhdfs/v1"

    def call(self, name, operation, method="GET"):
        url = f"{self.web}/{name}?op={operation}&user.name={getpass.getuser()}"
        with urllib.request.urlopen(urllib.request.Request(url, method=method)) as reply:
            return reply.read()

    def put(self, name, data):
        place = json.loads(self.call(name, "CREATE&noredirect=true&overwrite=true", "PUT"))["Location"]
        urllib.request.urlopen(urllib.request.Request(place, data, method="PUT")).close()

    def files(self, folder):
        found = {}
        for entry in json.loads(self.call(folder, "LISTSTATUS"))["FileStatuses"]["FileStatus"]:
            name = entry["pathSuffix"]
            if entry["type"] == "FILE":
                found[name] = self.call(f"{folder}/{name}", "OPEN")
            else:
                found |= {f"{name}/{inner}": data for inner, data in self.files(f"{folder}/{name}").items()}
        return found


@contextlib.contextmanager
def hdfs(folder):
    with java("Hdfs", f"{os.environ['JARS']}/hdfs/*", folder / "data", log=folder / "log") as (_, ports):
        yield Hdfs(*ports)


class Collection:
    """One collection of a server that speaks Solr's protocol."""

    def __init__(self, url):
        self.url = url

    def ask(self, handler, body=None, kind="application/json", **parameters):
        """The status, and the reply if that is JSON. A _ stands for the . in a parameter's name."""
        pairs = {name.replace("_", ".") if name.count(".") == 0 else name: value for name, value in parameters.items()}
        if body is not None and not isinstance(body, str):
            body = json.dumps(body)
        url = f"{self.url}/{handler}?{urllib.parse.urlencode(pairs, doseq=True)}"
        request = urllib.request.Request(url, body and body.encode(), {"Content-Type": kind} if body else {})
        try:
            with urllib.request.urlopen(request) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()[:600]

    def ok(self, *arguments, **parameters):
        status, reply = self.ask(*arguments, **parameters)
        assert status == 200, reply
        return reply

    def documents(self, query="*:*", **parameters):
        found = self.ok("select", q=query, sort="id asc", rows=10000, **parameters)["response"]["docs"]
        return [{name: value for name, value in document.items() if name != "_version_"} for document in found]


@contextlib.contextmanager
def solr(folder):
    """Gives the address under which its cores are."""
    options = solr_home.write(folder / "home")
    with java("Solr", f"{os.environ['JARS']}/solr/*", folder / "home", options=options, log=folder / "log") as (
        _,
        ports,
    ):
        yield f"http://127.0.0.1:{ports[0]}/solr"


@contextlib.contextmanager
def served(home, *options):
    """Our own server. Gives its HOST:PORT."""
    with (home.path / "serve.log").open("a") as log:
        process = home.start("serve", "--port", 0, *options, stderr=log)
        try:
            url = process.stdout.readline().strip()
            assert url, (home.path / "serve.log").read_text()
            yield urllib.parse.urlsplit(url).netloc
        finally:
            process.terminate()
            process.wait()


class HBase:
    def __init__(self, process, port, classpath):
        self.process, self.port, self.classpath = process, port, classpath
        settings = ["hbase.zookeeper.quorum=127.0.0.1", f"hbase.zookeeper.property.clientPort={port}"]
        self.connection = [word for pair in [*settings, f"java.classpath={classpath}"] for word in ("-cp", pair)]

    def send(self, *words):
        print(*words, sep="\t", file=self.process.stdin, flush=True)

    def dump(self):
        """The rows, once all that was sent is done, and the number of replication peers."""
        self.send("dump")
        rows = {}
        for kind, *words in (line.rstrip("\n").split("\t") for line in self.process.stdout):
            if kind == "cell":
                rows.setdefault(words[0], {})[words[1]] = words[2]
            elif kind == "peers":
                return rows, int(words[0])


@contextlib.contextmanager
def hbase(folder):
    jars = f"{os.environ['JARS']}/hbase/*"
    subprocess.run([JAVA.parents[2] / "bin/build_hbase_jar.sh", jars], cwd=folder, check=True)
    classpath = f"{jars}:{folder}/patterdale-hbase.jar"
    packages = (
        "java.nio sun.nio.ch java.lang java.lang.reflect java.util java.util.concurrent jdk.internal.misc java.io"
    )
    options = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in [*packages.split(), "jdk.internal.ref"]]
    options += ["-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true", "-Xmx1500m"]
    with java("HBase", classpath, options=options, log=folder / "log") as (process, (port,)):
        yield HBase(process, port, classpath)


class S3:
    url = "s3://papers"

    def __init__(self, port):
        endpoint = f"http://127.0.0.1:{port}"
        self.environment = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        keys = {"aws_access_key_id": "tester", "aws_secret_access_key": SECRET}
        self.client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)

    def make_bucket(self):
        with contextlib.suppress(Exception):
            return self.client.create_bucket(Bucket="papers")

    def put(self, name, data):
        self.client.put_object(Bucket="papers", Key=name, Body=data)

    def files(self, folder):
        names = [
            entry["Key"] for entry in self.client.list_objects_v2(Bucket="papers", Prefix=f"{folder}/")["Contents"]
        ]
        return {
            name[len(folder) + 1 :]: self.client.get_object(Bucket="papers", Key=name)["Body"].read() for name in names
        }


@contextlib.contextmanager
def s3(folder):
    identity = {"name": "t", "credentials": [{"accessKey": "tester", "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = dict(zip(["master", "volume", "filer", "s3"], free_ports(4), strict=True))
    command = ["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-master.peers=none", "-s3", "-s3.port.iceberg=0", f"-s3.config={folder}/s3.json"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=100", *(f"-{name}.port={n}" for name, n in ports.items())]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            store = S3(ports["s3"])
            wait_for(store.make_bucket)
            yield store
        finally:
            process.kill()
            process.wait()
