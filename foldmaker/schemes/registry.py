"""Lists the schemes, and picks the one that the options ask for."""

from foldmaker.options import Options
from foldmaker.schemes.extend import Extend
from foldmaker.schemes.forward import Forward, LatestHeldOut
from foldmaker.schemes.kfold import KFold, Repeats
from foldmaker.schemes.leave_out import LeaveOut
from foldmaker.schemes.parts import InParts, PartsAtTimes, PartsInTime
from foldmaker.schemes.scheme import HoldoutOnly, Scheme
from foldmaker.schemes.shuffle_split import ShuffleSplit
from foldmaker.schemes.splitter import BySplitter

# The first whose `chosen_by` options are all given is used, so k-fold, which needs none, comes last.
SCHEMES: tuple[type[Scheme], ...] = (
    PartsAtTimes,
    PartsInTime,
    InParts,
    LatestHeldOut,
    Forward,
    HoldoutOnly,
    Repeats,
    LeaveOut,
    ShuffleSplit,
    BySplitter,
    Extend,
    KFold,
)


def choose_scheme(options: Options) -> Scheme:
    """Return the scheme that the options ask for. Raise if one of them would do nothing there."""
    chosen = next(scheme for scheme in SCHEMES if all(name in options.given for name in scheme.chosen_by))
    scheme = chosen(options)
    scheme.refuse_other_options()
    return scheme
