"""Summarises the web server logs that are named on the command line."""

import json
import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

LINE = re.compile(r'(\S+) (\S+) \[[^:]+:([\d:]+)\] "(\w+) (\S+) [^"]*" (\d+) (\S+) ([\d.]+)')
LONGEST_PAUSE = 7200


class Request:
    def __init__(self, match: re.Match[str]) -> None:
        self.host, user, clock, self.method, target, status, size, seconds = match.groups()
        self.user = None if user == "-" else user.title()
        self.time = sum(int(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
        self.path, _, query = target.partition("?")  # type: ignore[var-annotated]
        self.query = dict(pair.split("=") for pair in query.split("&"))
        self.status, self.seconds = int(status), float(seconds)
        try:
            self.size = int(size)
        except ValueError:
            self.size = 0

    @property
    def section(self) -> str:
        return self.path.strip("/").split("/")[0]

    def __str__(self) -> str:
        return f"{self.method.lower()} {self.path} ({self.size / 1024:.1f} kB, {self.status})"


def sessions(requests: list[Request]) -> Iterator[list[Request]]:
    for _, of_host in groupby(sorted(requests, key=attrgetter("host", "time")), key=lambda request: request.host):
        session: list[Request] = []
        for request in of_host:
            if session and request.time - session[-1].time > LONGEST_PAUSE:
                yield session
                session = []
            session.append(request)
        yield session


def report(name: str) -> None:
    with open(name, encoding="utf-8") as log:
        requests = [Request(match) for line in log if (match := LINE.match(line))]
    statuses: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for session in sessions(requests):
        for request in session:
            statuses[request.section][request.status] += 1
        summary = {
            "host": session[0].host,
            "users": sorted({request.user for request in session if request.user}),
            "slowest": round(max(request.seconds for request in session), 2),
            "failed": any(request.status >= 500 for request in session),
            "items": [request.query["id"] for request in session[:3]],
        }
        print(json.dumps(summary, sort_keys=True))
        print(textwrap.fill(", then ".join(map(str, session)), width=72, initial_indent="  "))
    for section, counts in sorted(statuses.items()):
        print(section.ljust(8), *(f"{status}: {count:4d}" for status, count in counts.most_common()))


for argument in sys.argv[1:]:
    report(argument)
