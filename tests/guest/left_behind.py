"""Reads what a case of cases.sh left."""

import csv


class Case:
    def __init__(self, sextant, folder):
        self.sextant, self.folder, self.incident = sextant, folder, folder / "incident"
        self.said, self.status = self.text("said"), int(self.text("status"))

    def text(self, name):
        return (self.folder / name).read_text()

    def rows(self, *words):
        """Status 0 means that nothing is damaged."""
        answer = self.sextant(*words, self.incident, "--format", "csv", status=0)
        return list(csv.DictReader(answer.stdout.splitlines()))

    def ran(self, program):
        return f'"/tmp/{program}"' in self.sextant("print", self.incident, status=0).stdout

    def secrets(self):
        kinds = "environment", "arguments", "request", "answer"
        files = [path.read_bytes() for path in self.incident.rglob("*") if path.is_file()]
        return {kind for kind in kinds if any(f"secret-of-the-{kind}".encode() in file for file in files)}

    def is_private(self):
        rights = {tuple(line.split()[:2]) for line in self.text("files").splitlines()}
        return rights == {("65534:65534", "600"), ("65534:65534", "700")}
