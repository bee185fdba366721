"""Guesses from a column's name what it holds."""

import re


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID = _set("id uid uuid guid mrn msno isbn asin vin ssn")
_NUMBERED = _set("no nr nbr num number")
_SUFFIXES = _ID | _NUMBERED | _set("name code key index idx hash identifier")
# Words that end in "id" and are none. Those in -oid are caught by their ending.
_NOT_IDS = _set(
    "acid aid bid covid fluid grid humid hybrid invalid kid lid lipid liquid madrid mid morbid orchid paid prepaid "
    "pyramid rapid rigid said skid solid unpaid valid"
)
# Who is measured many times over. A model recognises these, however few they are.
_SUBJECTS = _set(
    "patient subject subj usubj pt participant respondent person individual volunteer donor speaker actor author "
    "writer reviewer annotator user username customer cust client member student employee driver player animal mouse "
    "household hh family"
)
# What several rows may come from. With few values these are only categories or counters.
_SOURCES = _set(
    "session recording video clip scene track sequence series study scan slide specimen lesion case encounter visit "
    "conversation dialogue document doc article essay query group device machine engine unit sensor station well "
    "account email ip image img file filename path child site hospital clinic school game match trip"
)
_CATEGORIES = _set(
    "class subclass label target category subcategory cat type subtype kind status state level grade diagnosis "
    "species genus genre topic intent gender sex race colour color country region language lang currency season "
    "weekday month hour channel method outcome result zip zipcode postcode postal city make model brand job "
    "occupation department route crop"
)
# What is numbered within a subject or a page, so that the same number means nothing across them.
_POSITIONS = _set(
    "row line page floor house room seat frame slice step round trial lap epoch day week year question item atomic "
    "chapter sentence word token turn instance"
)
_TIMESTAMPS = _set("date datetime timestamp ts dt unixtime")
_PERIODS = _set("day week period step timestep era")
_CLOCKS = _set("time t year yr month quarter hour at utc created posted published")
_NOT_EVENTS = _set("birth birthdate birthday dob born built founded model since until per elapsed duration age")
_SIDES = _set(
    "a b x y left right l r src dst source target dest destination origin from to home away first second head tail "
    "winner loser white black sender receiver parent child"
)


def words(name: str) -> list[str]:
    """Split a name into lower-case words. patientId, PATIENT ID and patientid all give patient and id."""
    found = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    last = found[-1] if found else ""
    if last.endswith("id") and not last.endswith("oid") and last not in _ID | _NOT_IDS:
        found[-1:] = [last.removesuffix("id"), "id"]
    elif last == "videoid":
        found[-1:] = ["video", "id"]
    return found


def is_id_name(name: str) -> bool:
    parts = words(name)
    if not parts:
        return False
    is_numbered = len(parts) > 1 and parts[-1] in _NUMBERED and parts[-2] not in _POSITIONS
    return parts[-1] in _ID or parts[0] == "id" or is_numbered or is_subject_name(name) or is_source_name(name)


def is_subject_name(name: str) -> bool:
    """Return True for patient and patient_no, but not for patient_age."""
    return _names_one_of(_SUBJECTS, words(name))


def is_source_name(name: str) -> bool:
    return _names_one_of(_SOURCES, words(name))


def _names_one_of(things: frozenset[str], parts: list[str]) -> bool:
    """Return whether one of `things` stands alone or before a suffix, as it does not in age_group or first_visit."""
    if len(parts) > 1 and parts[-1] in _SUFFIXES:
        return parts[-2] in things
    return bool(parts) and parts[-1] in things and parts[:-1] in ([], ["id"], ["source"], ["meta"], ["metadata"])


def is_category_name(name: str) -> bool:
    stem = [word for word in words(name) if word not in _SUFFIXES]
    return bool(stem) and (stem[-1] in _CATEGORIES or stem[-2:] == ["job", "title"])


def is_event_name(name: str) -> bool:
    """Return False for a date of birth or a duration, which is a feature and not the time of its row."""
    return not _NOT_EVENTS.intersection(words(name))


def is_timestamp_name(name: str) -> bool:
    parts = words(name)
    return bool(parts) and (parts[0] in _TIMESTAMPS or parts[-1] in _TIMESTAMPS or parts[-2:] == ["time", "stamp"])


def is_period_name(name: str) -> bool:
    """Return True for day, week_no and time_step, but not for calls_per_day."""
    stem = [word for word in words(name) if word not in _SUFFIXES and word != "time"]
    return len(stem) == 1 and stem[0] in _PERIODS


def is_clock_name(name: str) -> bool:
    """Return whether a name may mean a time, although it as often means a duration or a season."""
    parts = words(name)
    return bool(parts) and (parts[-1] in _CLOCKS or parts[0] == "time")


def are_two_sides(first: str, second: str) -> bool:
    """Return True for qid1 and qid2, or home_team and away_team, but not for user_id and item_id."""
    stems = [[word for word in words(name) if word not in _SIDES] for name in (first, second)]
    return stems[0] == stems[1]


def could_be_key(name: str) -> bool:
    """Return whether a name suggests an id or a time. A letter with a number is a feature."""
    return not re.fullmatch(r"[A-Za-z]?_?\d+", name) and (is_id_name(name) or is_timestamp_name(name))
