"""The ways to tie rows."""

from foldmaker.keys.ties.duplicates import ByDuplicates
from foldmaker.keys.ties.groups import ByGroups
from foldmaker.keys.ties.links import ByLinks
from foldmaker.keys.ties.tie import Way

WAYS: tuple[type[Way], ...] = (
    ByGroups,
    ByLinks,
    ByDuplicates,
)
TIES = tuple(way.option for way in WAYS)
