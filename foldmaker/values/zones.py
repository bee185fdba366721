"""Spells times that have a zone. For that Arrow needs the system's time-zone database, which Windows may lack."""

from datetime import UTC, datetime, timedelta, tzinfo
lazy from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, nullify, take, text, texts, to_arrow, to_numpy

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_DAY = 24 * 60  # minutes
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_2_TO_9998 = (-718_000 * _DAY, 2_932_000 * _DAY)  # Python knows the years 1 to 9999.


def as_string(array: pa.Array) -> pa.Array:
    """Cast to text as Arrow does. A time with a zone becomes 2024-07-01 12:00:00+0200, or ends with Z in UTC."""
    kind = array.type
    if not pa.types.is_timestamp(kind) or kind.tz is None:
        return array.cast(pa.string())
    naive = pa.timestamp(kind.unit)
    if kind.tz == "UTC":
        return pc.binary_join_element_wise(array.cast(naive).cast(pa.string()), text("Z"), text(""))
    ticks = to_numpy(array.cast(pa.int64()))
    ticks_a_minute = 60 * _TICKS_A_SECOND[kind.unit]
    offsets = _offsets(np.clip(ticks // ticks_a_minute, *_YEARS_2_TO_9998), kind.tz)
    local = pc.add_checked(to_arrow(ticks), to_arrow(offsets * ticks_a_minute)).cast(naive)
    distinct, places = np.unique(offsets, return_inverse=True)
    suffixes = texts(f"{'-' if offset < 0 else '+'}{abs(offset) // 60:02}{abs(offset) % 60:02}" for offset in distinct)
    spelled = pc.binary_join_element_wise(local.cast(pa.string()), take(suffixes, places), text(""))
    return nullify(spelled, to_numpy(array.is_null()))


def _offsets(minutes: Array, zone_name: str) -> Array:
    """Return the zone's offset at each minute since 1970. Only on a day when it changes is each minute looked up."""
    try:
        zone = datetime.strptime(zone_name, "%z").tzinfo if zone_name.startswith(("+", "-")) else ZoneInfo(zone_name)
    except KeyError, OSError, ValueError:
        raise pa.ArrowInvalid(f"There is no time zone {zone_name}.") from None
    days, places = np.unique(minutes // _DAY, return_inverse=True)
    at_start, at_end = _looked_up(days * _DAY, zone), _looked_up((days + 1) * _DAY, zone)
    offsets = at_start[places]
    changing = np.flatnonzero((at_start != at_end)[places])
    distinct, places = np.unique(minutes[changing], return_inverse=True)
    offsets[changing] = _looked_up(distinct, zone)[places]
    return np.asarray(offsets)


def _looked_up(minutes: Array, zone: tzinfo | None) -> Array:
    minute = timedelta(minutes=1)
    offsets = ((_EPOCH + count * minute).astimezone(zone).utcoffset() or timedelta() for count in minutes.tolist())
    return np.fromiter((round(offset / minute) for offset in offsets), np.int64)
