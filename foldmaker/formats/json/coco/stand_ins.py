"""Lets msgspec read what Python's json module writes and JSON forbids: NaN, Infinity and half of a surrogate pair.

Each is replaced by a stand-in that is valid both inside a string and outside one, so no scanner has to tell which
it is in. The stand-ins hold a random number that no file has, and never reach an output.
"""

import secrets

_MARK = b"e-%d" % secrets.randbits(128)
_STAND_INS = {b"NaN": b"1" + _MARK, b"Infinity": b"2" + _MARK, rb"\ud": rb"\/3" + _MARK, rb"\uD": rb"\/4" + _MARK}


def with_stand_ins(data: bytes) -> bytes:
    for original, stand_in in _STAND_INS.items():
        data = data.replace(original, stand_in)
    return data


def without_stand_ins(data: bytes) -> bytes:
    if _MARK in data:
        for original, stand_in in _STAND_INS.items():
            data = data.replace(stand_in, original)
    return data
