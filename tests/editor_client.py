"""Talks to a running editor as its page does."""

import json
from urllib.request import ProxyHandler, Request, build_opener


class EditorClient:
    def __init__(self, url):
        self.url = url

    def fetch(self, path, body=None, **headers):
        data = body and json.dumps(body).encode()
        request = Request(self.url + path, data, {"Content-Type": "application/json", **headers})
        with build_opener(ProxyHandler({})).open(request) as response:
            return response.read()

    def ask(self, path, body=None):
        return json.loads(self.fetch(path, body))

    def listed(self):
        return [video["id"] for video in self.ask("videos")["videos"]]

    def path_of(self, name):
        return "videos/{number}".format(**next(video for video in self.ask("videos")["videos"] if video["id"] == name))

    def marks(self, name):
        return self.ask(f"{self.path_of(name)}/review")["marks"]

    def edit(self, name, remove=(), add=(), finished=None):
        added = [{"start": start, "end": end} for start, end in add]
        body = {"action": "test", "remove": [mark["stored"] for mark in remove], "add": added, "finished": finished}
        return self.ask(f"{self.path_of(name)}/review", body)
