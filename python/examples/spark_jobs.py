"""Four jobs on made-up posts: a stream into a served collection, SQL, k-means, and stored queries over a stream.

patterdale collection --create posts
patterdale serve --writable &
python spark_jobs.py 127.0.0.1:8080 posts
"""

import datetime
import json
import os
import random
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

from pyspark.ml.clustering import KMeans
from pyspark.sql import DataFrame, SparkSession

from patterdale.spark import with_matching_queries, with_term_vectors

TOPICS = {"sailing": "boat sail harbour wind tide mast", "baking": "bread flour oven yeast crust dough"}
COLUMNS = "id string, text_t string, topic_s string, likes int, posted timestamp"


def made_up_stream(spark: SparkSession, folder: Path) -> DataFrame:
    """200 posts, one a minute."""
    chance = random.Random(1)
    lines = []
    for number in range(200):
        topic = list(TOPICS)[number % 2]
        words = chance.sample(TOPICS[topic].split(), 5)
        posted = datetime.datetime(2024, 5, 1, 9) + datetime.timedelta(minutes=number, microseconds=number)
        post = {"id": f"post {number}", "text_t": " ".join(["today", *words]), "topic_s": topic, "likes": number}
        lines.append(json.dumps(post | {"posted": f"{posted.isoformat()}Z"}))
    folder.mkdir()
    (folder / "posts.json").write_text("\n".join(lines))
    return spark.readStream.schema(COLUMNS).json(str(folder))


def run(spark: SparkSession, server: str, collection: str, work: Path) -> dict[str, DataFrame]:
    place: dict[str, Any] = {"zkhost": server, "collection": collection}
    stream = made_up_stream(spark, work / "posts")

    # 1. The server shows each micro-batch as soon as it is committed.
    sink = stream.writeStream.format("patterdale").options(**place, checkpointLocation=str(work / "indexing"))
    sink.trigger(availableNow=True).start().awaitTermination()

    # 2. SQL over the matches of a query.
    hits = spark.read.format("patterdale").options(**place, query="text_t:today").load()
    hits.createOrReplaceTempView("hits")
    counts = spark.sql(
        "SELECT topic_s, count(*) AS posts, max(posted) AS latest FROM hits WHERE likes >= 100 GROUP BY topic_s"
    )

    # 3. Term vectors into k-means.
    vectors = with_term_vectors(hits, field="text_t", num_features=1024, **place).cache()
    clusters = KMeans(k=2, seed=1, maxIter=5).fit(vectors).transform(vectors).groupBy("topic_s", "prediction").count()

    # 4. Stored queries over the stream.
    queries = {"add": {"popular-boats": "text_t:boat AND likes:[180 TO *]"}}
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(
        f"http://{server}/solr/{collection}/queries", json.dumps(queries).encode(), headers
    )
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
    matches = with_matching_queries(stream, **place).where("size(queries) > 0")
    matches.writeStream.format("memory").queryName("alerts").trigger(availableNow=True).start().awaitTermination()

    return {"counts": counts, "clusters": clusters, "alerts": spark.table("alerts")}


if __name__ == "__main__":
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings: dict[str, Any] = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as spark, tempfile.TemporaryDirectory() as work:
        for name, result in run(spark, sys.argv[1], sys.argv[2], Path(work)).items():
            print(name)
            result.show(truncate=False)
