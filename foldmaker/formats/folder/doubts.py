"""Stops a run whose files pair up in a way that no documented layout explains, and offers templates that would."""

import re
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from foldmaker.formats.folder.layouts import Layout
from foldmaker.formats.folder.levels import children_of, shared_depth, side_role
from foldmaker.formats.folder.masks import MaskEvidence
from foldmaker.formats.folder.pairing import Matcher, Pairing
from foldmaker.formats.folder.words import WORD
from foldmaker.util.arrays import Array, bincount, combine, occurs, take, to_numpy
from foldmaker.util.messages import FoldError, Log, flag, format_options, printable, quote
from foldmaker.values.celltypes import matches
from foldmaker.values.templates import literal

# Each is a regular expression for an affix, in a group, and the form of one that matches any of several.
_AFFIXES = (
    ([rf".((?:[-_. ]+{WORD}){{{words}}})$" for words in (1, 2, 3)], "(?:{})$"),
    ([r"\d([A-Za-z]+)$"], "(?:{})$"),
    ([rf"^({WORD}[-_. ])."], "^(?:{})"),
)
_STEMS_PROBED = 1000
_MOST_KINDS = 16  # of files that one sample may consist of
_FEW = 3  # So few files of one kind are a README and its like, however small the data set.


def refuse_loose_ends(matcher: Matcher, pairing: Pairing, has_groups: bool) -> None:
    """Raise if a sidecar fits several samples, or if many files of one kind fit none. They may be labels, or data."""
    listing, samples, sidecars = matcher.listing, pairing.samples, pairing.sidecars
    if len(shared := sidecars[pairing.shared]) and not has_groups:
        fitting = listing.examples(samples[pairing.owners[sidecars == shared[0]]])
        raise unclear(matcher, pairing, f"{listing.examples(shared[:1])} could belong to any of {fitting}")
    totals = bincount(listing.extension_of[pairing.unmatched], len(listing.extensions))
    totals[listing.extension_of[sidecars]] = 0
    if totals.max() > _FEW and 2 * totals.max() >= len(samples):
        unpaired = pairing.unmatched[listing.extension_of[pairing.unmatched] == totals.argmax()]
        found = (
            f"it has {listing.kinds(samples)} ({listing.examples(samples, 2)}), and {listing.kinds(unpaired)} "
            f"that match none of those ({listing.examples(unpaired, 2)})"
        )
        raise unclear(matcher, pairing, found, unpaired)


def unclear(matcher: Matcher, pairing: Pairing, found: str, unpaired: Array | None = None) -> FoldError:
    """Return the error that says what was found, with the templates of each likely reading."""
    layout = Layout(matcher, MaskEvidence(matcher.listing, matcher.places))
    lines = [f"It is unclear which files of {printable(str(matcher.listing.root))} are the samples: {found}."]
    if joined := joining_options(matcher, pairing):
        lines.append(f"If the files of one name are one sample, pass {joined}")
    lines.append(f"If each is a sample of its own, pass {format_options(path=pairing.templates)}")
    if unpaired is not None:
        lines[-1] = f"For only the former, pass {format_options(path=pairing.templates)}"
        lines.append(f"For only the latter, pass {format_options(path=layout.template(unpaired).text)}")
    return FoldError("\n".join(lines))


def joining_options(matcher: Matcher, pairing: Pairing) -> str:
    """Return the templates under which files whose names pair up are one sample, or nothing if few would be."""
    listing, samples = matcher.listing, pairing.samples
    folders = matcher.numbered(lambda place: place.rest)[samples]
    _, kinds = twins(matcher, samples)
    if not kinds.any() and len(np.unique(folders)) <= _MOST_KINDS:
        kinds = folders
    # The commonest kind is the sample, and of several the one with the shortest name, as masks have an affix.
    totals = bincount(kinds, int(kinds.max()) + 1)
    lengths = to_numpy(pc.binary_length(take(listing.stems, samples)))
    first = min(np.flatnonzero(totals), key=lambda kind: (-totals[kind], lengths[kinds == kind].sum()))
    is_sample = occurs(samples[kinds == first], len(listing))
    joined = Layout(matcher, MaskEvidence(listing, matcher.places), try_all=True).pairing_of(is_sample)
    gained = np.setdiff1d(joined.sidecars, pairing.sidecars)
    return format_options(path=joined.templates) if 2 * len(gained) > max(totals[first] / _MOST_KINDS, _FEW) else ""


def twins(matcher: Matcher, samples: Array) -> tuple[Array, Array]:
    """Find samples of one folder whose names differ only in an affix or the extension, as p1_HR and p1_LR do.

    Return a code for each sample, which it shares with its twins on any side, and a code for its affix and extension.
    Both are all 0 unless most files of some affix have a twin.
    """
    listing = matcher.listing
    stems = take(listing.stems, samples)
    probed = take(stems, np.random.RandomState(0).permutation(len(samples))[:_STEMS_PROBED]).to_pylist()
    for patterns, form in _AFFIXES:
        counts = Counter(found[1] for pattern in patterns for stem in probed if (found := re.search(pattern, stem)))
        # Samples from old sides that were merged may have the side in their names.
        common = [affix for affix, total in counts.items() if total >= max(len(probed) / _MOST_KINDS, 2)]
        common = sorted((re.escape(affix) for affix in common if not side_role(affix)), key=len)
        kinds = listing.extension_of[samples].astype(np.int64)
        for number, affix in enumerate(common, 1):
            has_affix = matches(stems, form.format(affix))
            kinds[has_affix] = listing.extension_of[samples[has_affix]] + number * len(listing.extensions)
        if np.ptp(kinds) == 0:
            continue
        ids = pc.replace_substring_regex(stems, form.format("|".join(common)), "", max_replacements=1)
        folders = matcher.numbered(lambda place: (place.split, place.rest))[samples]
        codes = combine(folders, to_numpy(ids.dictionary_encode().indices))
        on_side = combine(codes, matcher.numbered(lambda place: place.side)[samples])
        twinned = bincount(kinds[bincount(on_side, len(samples))[on_side] > 1], int(kinds.max()) + 1)
        if ((twinned >= _FEW) & (2 * twinned > bincount(kinds, len(twinned)))).any():
            return codes, kinds
    return np.zeros_like(samples), np.zeros_like(samples)


def twins_error(matcher: Matcher, pairing: Pairing, to_split: bool) -> FoldError | None:
    """Return the error for twins that a new split could part, or that an old one has parted."""
    samples = pairing.samples
    codes, kinds = twins(matcher, samples)
    apart = kinds if to_split else matcher.numbered(lambda place: place.side)[samples]
    variants = bincount(codes[np.unique(combine(codes, apart), return_index=True)[1]], len(samples))
    if not kinds.any() or variants.max() == 1:
        return None
    example = matcher.listing.examples(samples[codes == variants.argmax()])
    return unclear(matcher, pairing, f"it has {matcher.listing.kinds(samples)} whose names pair up, such as {example}")


def note_subfolders(matcher: Matcher, pairing: Pairing, log: Log) -> None:
    """Say so if class folders have subfolders, which may be the real classes, or subjects."""
    folders = [matcher.places[at].rest for at in np.unique(matcher.listing.folder_of[pairing.samples])]
    top = shared_depth(folders)
    branching = [(*at, min(names)) for at, names in children_of(folders).items() if len(at) > top and len(names) > 1]
    if branching:
        example = min(branching, key=lambda folder: (len(folder), folder))
        levels = [*map(literal, example[:top]), "{folder}", *["*"] * (len(example) - top - 2), "{subfolder}"]
        levels += ["**"] * any(len(folder) > len(example) for folder in folders)
        templates = ["/".join([*levels, pairing.template.text.rpartition("/")[2]]), *pairing.templates[1:]]
        log.notes.append(
            f"Only the top folders are classes. Those within, such as {quote('/'.join(example))}, are neither balanced "
            f"nor kept whole. For that, pass {format_options(path=templates)} with "
            f"{flag('stratify', 'subfolder')} or {flag('group', 'subfolder')}."
        )
