"""What a column's name suggests. That ranks the columns for which there is evidence, and is no evidence itself."""

import re


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


SUBJECT = 2  # the highest rank

_ID = _set("id uid uuid guid mrn msno isbn asin vin ssn")
_NUMBERED = _set("no nr nbr num number")
_SUFFIXES = _ID | _NUMBERED | _set("name code key index idx hash identifier")
# Words that end in "id" and are none. Those in -oid are caught by their ending.
_NOT_IDS = _set(
    "acid aid bid covid fluid grid humid hybrid invalid kid lid lipid liquid madrid mid morbid orchid paid prepaid "
    "pyramid rapid rigid said skid solid unpaid valid"
)
_SUBJECTS = _set("patient subject participant person donor speaker author user customer client member student")
_TIMES = _set("date datetime timestamp ts dt day week period step era")


def words(name: str) -> list[str]:
    """Split a name into lower-case words. patientId, PATIENT ID and patientid all give patient and id."""
    found = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    last = found[-1] if found else ""
    if last.endswith("id") and not last.endswith("oid") and last not in _ID | _NOT_IDS:
        found[-1:] = [last.removesuffix("id"), "id"]
    return found


def id_rank(name: str) -> int:
    """Return 2 for a name such as patient or patient_no, 1 for another id such as fsID, and 0 for patient_age."""
    parts = words(name) or [""]
    stem = [word for word in parts if word not in _SUFFIXES]
    if stem and stem[-1] in _SUBJECTS and (len(parts) == 1 or parts[-1] in _SUFFIXES):
        return SUBJECT
    return int(parts[-1] in _ID or parts[0] == "id" or (len(parts) > 1 and parts[-1] in _NUMBERED))


def is_id_name(name: str) -> bool:
    return id_rank(name) > 0


def is_time_name(name: str) -> bool:
    """Return True for day, week_no and TransactionDT, but not for calls_per_day."""
    parts = [word for word in words(name) if word not in _SUFFIXES]
    return bool(parts) and parts[-1] in _TIMES and "per" not in parts
