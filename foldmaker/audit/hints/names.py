"""What a column's name says about it."""

from __future__ import annotations

import re


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID = _set("id uid uuid guid mrn pid sid eid qid cid isbn asin vin ssn")
_SUFFIXES = _ID | _set("no nr num number name code key index idx hash identifier")
# Who or what is measured many times over. A model recognises these, however few they are.
_SUBJECTS = _set(
    "patient subject subj participant person individual volunteer donor speaker actor author writer user customer "
    "client member student employee driver player animal mouse household family"
)
# What several rows may come from. With few values these are only categories or counters.
_SOURCES = _set(
    "session recording video clip scene track sequence series study scan slide specimen lesion case encounter "
    "conversation dialogue document doc article query group device machine account image img file filename path"
)
_CATEGORIES = _set(
    "class subclass label target category subcategory cat type subtype kind status state level grade diagnosis "
    "species genus genre topic intent gender sex race colour color country region language lang currency season "
    "weekday month hour channel method outcome result"
)
_STAMPS = _set("date datetime timestamp ts dt unixtime")
_PERIODS = _set("day week period step timestep")
_CLOCKS = _set("time t year yr month quarter")
_NOT_EVENTS = _set("birth birthdate birthday dob born built founded")
_SIDES = _set(
    "a b x y left right l r src dst source target dest destination origin from to home away first second head tail "
    "winner loser white black sender receiver parent child"
)


def words(name: str) -> list[str]:
    """patientId, patient_id, PATIENT ID and patientid all give patient and id."""
    found = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if found and found[-1].endswith("id") and found[-1][:-2] in _SUBJECTS | _SOURCES | _CATEGORIES | {"item", "movie"}:
        found[-1:] = [found[-1][:-2], "id"]
    return found


def is_id_name(name: str) -> bool:
    parts = words(name)
    return bool(parts) and (parts[-1] in _ID or parts[0] == "id" or _names(parts, _SUBJECTS | _SOURCES))


def is_subject_name(name: str) -> bool:
    """True for patient and patient_no, but not for patient_age."""
    return _names(words(name), _SUBJECTS)


def _names(parts: list[str], things: frozenset[str]) -> bool:
    """Whether the words name one of these things. Without a suffix, age_group or num_users would pass."""
    if len(parts) > 1 and parts[-1] in _SUFFIXES:
        return parts[-2] in things
    return parts[-1] in things if parts and parts[:-1] in ([], ["id"], ["source"]) else False


def is_category_name(name: str) -> bool:
    stem = [word for word in words(name) if word not in _SUFFIXES]
    return bool(stem) and stem[-1] in _CATEGORIES


def is_event_name(name: str) -> bool:
    """A date of birth is a feature of its row, and not the time at which the row came about."""
    return not _NOT_EVENTS.intersection(words(name))


def is_stamp_name(name: str) -> bool:
    parts = words(name)
    return bool(parts) and (bool(_STAMPS.intersection([parts[0], parts[-1]])) or parts[-2:] == ["time", "stamp"])


def is_period_name(name: str) -> bool:
    """True for day, week_no and time_step, but not for calls_per_day."""
    stem = [word for word in words(name) if word not in _SUFFIXES and word != "time"]
    return len(stem) == 1 and stem[0] in _PERIODS


def is_clock_name(name: str) -> bool:
    """A name that may mean a time, but as often means a duration, a season or a model year."""
    parts = words(name)
    return bool(parts) and (parts[-1] in _CLOCKS | {"at"} or parts[0] == "time")


def are_two_sides(first: str, second: str) -> bool:
    """True for qid1 and qid2, or home_team and away_team, but not for user_id and item_id."""
    stems = [[word for word in words(name) if word not in _SIDES] for name in (first, second)]
    return stems[0] == stems[1]


def could_be_key(name: str) -> bool:
    """Whether a column of a very wide table deserves a look. A short name with a number is a feature."""
    return not re.fullmatch(r"[A-Za-z]?_?\d+", name) and (is_id_name(name) or is_stamp_name(name))
