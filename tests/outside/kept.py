"""The fields that an index has kept."""

import json
import urllib.request


def kept_fields(home):
    """Each document's fields by its id, as the server gives them."""
    server = home.start("serve", "--port", 0)
    try:
        url = server.stdout.readline().strip()
        assert url, server.stderr.read()
        with urllib.request.urlopen(f"{url}solr/data/select?q=*:*&rows=10000") as reply:
            documents = json.load(reply)["response"]["docs"]
    finally:
        server.kill()
        server.communicate()
    return {
        document["id"]: {name: value for name, value in document.items() if name not in ("id", "_version_")}
        for document in documents
    }
