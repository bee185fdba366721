"""Lists the kinds of tie."""

from foldmaker.keys.ties.duplicates import ByDuplicates
from foldmaker.keys.ties.files import ByNamedFiles
from foldmaker.keys.ties.groups import ByGroups
from foldmaker.keys.ties.links import ByLinks
from foldmaker.keys.ties.tie import TieKind

TIE_KINDS: tuple[type[TieKind], ...] = (
    ByGroups,
    ByLinks,
    ByDuplicates,
    ByNamedFiles,
)
# The options that ask for ties. A path says where files are, and so goes with any scheme, as a folder does.
TIES = tuple(kind.option for kind in TIE_KINDS if kind is not ByNamedFiles)
