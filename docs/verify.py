#!/usr/bin/env python3
"""Checks the hash chain of a handoffd log, with no code of handoffd's.

usage: verify.py handoffd.db [SEQ:HASH ...]
"""
import hashlib
import json
import pathlib
import re
import sqlite3
import sys

COLUMNS = "seq, at, kind, action, actor, via, session, account, ref, risk, approval, outcome, duration_ms"


def sha256(data):
    return hashlib.sha256(data).hexdigest().encode()


def field(value):
    if value is None:
        return b"-,"
    text = value if isinstance(value, bytes) else str(value).encode()
    return b"%d:%s," % (len(text), text)


def fail(seq, why):
    sys.exit(f"FAILED at seq {seq}: {why}")


def verify(path, checkpoints):
    db = sqlite3.connect(pathlib.Path(path).resolve().as_uri() + "?mode=ro", uri=True)
    db.text_factory = bytes
    last, prev, unlisted = 0, b"0" * 64, set()
    types = ", ".join(f"typeof({name})" for name in f"{COLUMNS}, detail, hash".split(", "))
    for *columns, detail, stored, blob in db.execute(f"SELECT {COLUMNS}, detail, hash, 'blob' IN ({types}) FROM audit_events ORDER BY seq"):
        last += 1
        if columns[0] != last:
            fail(last, "the event is missing")
        if blob:
            fail(last, "a text was turned into a blob")
        erased = re.fullmatch(rb'\{"erased":"([0-9a-f]{64})"\}', detail)
        prev = sha256(b"".join(map(field, [prev, *columns, erased[1] if erased else sha256(detail)])))
        if prev != stored:
            fail(last, "the hash is wrong")
        if checkpoints.pop(last, prev) != prev:
            fail(last, "the checkpoint has another hash")
        if erased:
            unlisted.add(last)
        elif columns[2] == b"erased":
            unlisted -= set(json.loads(detail)["seqs"])
    if unlisted:
        fail(min(unlisted), "no later erased event lists it")
    if max(checkpoints, default=0) > last:
        fail(last + 1, "the tail was cut")
    print(f"{last}:{prev.decode()}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    pairs = (text.lower().split(":") for text in sys.argv[2:])
    verify(sys.argv[1], {int(seq): digest.strip().encode() for seq, digest in pairs})
