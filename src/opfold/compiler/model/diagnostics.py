"""Mistakes in definitions, by number. docs/diagnostics.md describes each."""

CODES = {
    "duplicate-id": "OP001",
    "duplicate-command": "OP002",
    "duplicate-tool": "OP003",
    "duplicate-parameter": "OP004",
    "builtin-clash": "OP005",
    "no-surface": "OP006",
    "conflicting-markers": "OP007",
    "unsupported-type": "OP008",
    "unsupported-constraint": "OP009",
    "unresolved-annotation": "OP010",
    "malformed-class": "OP011",
    "missing-service": "OP012",
    "service-cycle": "OP013",
    "scope-mismatch": "OP014",
    "malformed-service": "OP015",
    "unsupported-signature": "OP016",
    "bad-name": "OP017",
    "bad-option": "OP018",
    "bad-confirmation": "OP019",
    "bad-include": "OP020",
    "bad-template": "OP021",
    "foreign-marker": "OP022",
    "long-name": "OP101",
    "client-limit": "OP102",
    "parameter-name": "OP103",
    "idle-hook": "OP104",
    "missing-view": "OP105",
    "shared-header": "OP106",
    "untyped-context": "OP107",
}


class Diagnostic:
    def __init__(self, kind: str, file: str, line: int, subject: str, cause: str, fix: str) -> None:
        self.kind = kind
        self.file = file
        self.line = line
        self.subject = subject
        self.cause = cause
        self.fix = fix

    @property
    def code(self) -> str:
        return CODES[self.kind]

    @property
    def is_warning(self) -> bool:
        return self.code >= "OP100"

    def __str__(self) -> str:
        level = "warning" if self.is_warning else "error"
        return f"{self.file}:{self.line}: {level} {self.code}: {self.subject}: {self.cause}\n  fix: {self.fix}"
