"""Finds the templates that a folder's layout amounts to, by trying the usual ways to name a sidecar."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow.compute as pc

from foldmaker.formats.folder import words
from foldmaker.formats.folder.levels import children_of, shared_depth
from foldmaker.formats.folder.masks import MaskEvidence
from foldmaker.formats.folder.pairing import NEAR, Links, Matcher, Matches, Pairing
from foldmaker.util.arrays import Array, combine, take, text, to_numpy
from foldmaker.values.templates import Template, any_folder_of, any_of

# A naming is a regular expression for the part of a stem that comes before or after its id.
AS_IS = ""
NO_ID = "no id"
_LAST_WORD = rf".(?P<after>[-_. ]{words.WORD}|_0000)$"
_LAST_WORDS = rf".(?P<after>(?:[-_. ]{words.WORD}){{2}})$"
_CHANNEL = r"(?P<after>_\d{4})$"
_SAMPLE_NAMINGS = (AS_IS, _LAST_WORD, words.SAMPLE_PREFIX)
_RARE_NAMINGS = (
    rf"^(?P<before>{words.WORD}[-_. ]).",
    r"^(?P<before>\D*)\d+(?P<after>.*)",
    r"(?P<before>.*?)\d+(?P<after>\D*)$",
)
_RARE = 100  # With this many samples to each file of a kind, only the sure namings are worth their time.
_MANY_PICTURES = 10  # Beside images/, other pictures are samples if there is one for this many.
_MOST_FOLDERS = 8  # of sidecars that get a template each


def usual_pairing(matcher: Matcher, folders_are_classes: bool) -> Pairing:
    """Pair the files of a documented layout. Among classes, one that is called GT or image is a class too."""
    layout = Layout(matcher, MaskEvidence(matcher.listing, matcher.places))
    pairing = layout.pairing()
    if not folders_are_classes or not layout.evidence.in_parallel_folder.any():
        return pairing
    parents = children_of(place.rest for place in matcher.places)
    in_leaf = layout.evidence.is_content & layout.evidence.in_folders(lambda place: place.rest not in parents)
    named = np.setdiff1d(np.flatnonzero(layout.evidence.in_parallel_folder & in_leaf), pairing.samples)
    if not len(named):
        return pairing
    homes = matcher.numbered(lambda place: place.home)
    class_count = len(np.unique(homes[pairing.samples]))
    owners = pairing.samples[pairing.owners[np.isin(pairing.sidecars, named)]]
    pair_up = len(named) / 2 < len(owners) <= len(named) and len(np.unique(homes[owners])) >= min(class_count, 2)
    mirror_the_classes = bool(np.isin(homes[named], homes[pairing.samples]).all())
    if pair_up + mirror_the_classes + (class_count > 1) >= 2:  # Any one sign of sidecars could be chance.
        return pairing
    level = shared_depth([matcher.places[at].rest for at in np.unique(matcher.listing.folder_of[in_leaf])])
    unnamed = [at._replace(rest=at.rest[:level] + at.rest[level + 1 :]) for at in matcher.places]
    return replace(Layout(matcher, MaskEvidence(matcher.listing, unnamed)).pairing(), is_stated=True, may_be_parts=True)


class Layout:
    def __init__(self, matcher: Matcher, evidence: MaskEvidence, try_all: bool = False) -> None:
        """With `try_all`, any file may be a sidecar, by any naming. That finds templates to offer, not to trust."""
        self._matcher = matcher
        self._listing = matcher.listing
        self.evidence = evidence
        self._try_all = try_all

    def pairing(self) -> Pairing:
        """Take the files that look like masks for sidecars, unless too few pair up, as in a class called mask."""
        evidence = self.evidence
        candidates = evidence.by_reason()
        is_sample = evidence.is_content & ~np.logical_or.reduce(candidates)
        if not is_sample.any():
            return self.pairing_of(evidence.is_content)
        pairing = self.pairing_of(is_sample)
        is_unmatched = np.isin(np.arange(len(is_sample)), pairing.unmatched)
        cleared = [group & is_unmatched for group in candidates if self._are_samples(group, is_unmatched, pairing)]
        if cleared:
            pairing = self.pairing_of(np.logical_or.reduce([is_sample, *cleared]))
        return replace(pairing, is_stated=bool(evidence.is_channel.any() or len(pairing.shared)))

    def _are_samples(self, group: Array, is_unmatched: Array, pairing: Pairing) -> bool:
        candidates, samples = int(np.count_nonzero(group)), len(pairing.samples)
        paired = np.count_nonzero(group & ~is_unmatched)
        if 2 * paired >= min(candidates, samples) or self.evidence.is_no_class[group].all():
            return False
        if not self.evidence.beside_images[group].all():
            return True
        # Beside images/, mask/ is never a class, and a few other pictures are illustrations.
        return bool(not self.evidence.in_sidecar_folder[group].any() and _MANY_PICTURES * candidates > samples)

    def pairing_of(self, is_sample: Array) -> Pairing:
        """Find the templates by which most of the other files belong to these samples."""
        files = np.flatnonzero(is_sample)
        kinds = self._kinds(np.flatnonzero(~is_sample), files)
        tried = []
        for naming in _SAMPLE_NAMINGS + _RARE_NAMINGS * self._try_all:
            template = self.template(files, naming)
            samples = self._matcher.match(template, files if kinds else files[:0])
            links = [self._best_links(samples, kind, len(files)) for kind in kinds]
            tried.append((template, links))
            results = zip(kinds, links, strict=True)
            if all(2 * len(found.sidecars) > len(kind) or _RARE * len(kind) < len(files) for kind, found in results):
                break
        template, links = max(tried, key=lambda trial: sum(len(np.unique(found.sidecars)) for found in trial[1]))
        is_content = self.evidence.is_content
        return Pairing.of(template, files, links, ~is_content, is_content & ~self.evidence.is_channel)

    def _kinds(self, others: Array, samples: Array) -> list[Array]:
        """Group the files by extension, by an affix such as _mask, and by a folder in which no sample lies."""
        if not len(others):
            return []
        places = self._matcher.places
        usual = {name for at in np.unique(self._listing.folder_of[samples]) for name in places[at].rest}
        folders = self._matcher.numbered(lambda at: next((name for name in at.rest if name not in usual), ""))[others]
        codes = combine(self._listing.extension_of[others], self.evidence.is_channel[others].view(np.int8))
        if len(np.unique(folders)) <= _MOST_FOLDERS:
            codes = combine(codes, folders)
        for affixes in pc.extract_regex(take(self._listing.stems, others), self._sure_naming).flatten():
            codes = combine(codes, to_numpy(affixes.dictionary_encode().indices, -1) + 1)
        return [others[codes == code] for code in np.unique(codes)]

    @cached_property
    def _sure_naming(self) -> str:
        """The affixes that no sidecar has by chance: _mask, or the .jpg of 1.jpg.json."""
        extensions = "|".join(filter(None, self._listing.extensions)).replace(".", r"\.")
        return rf"(?i)^(?P<before>{words.MASK_PREFIX}).|.(?P<after>{words.MASK_SUFFIX}|{extensions})$"

    def _best_links(self, samples: Matches, kind: Array, sample_count: int) -> Links:
        """Return the surest links that pair most of a kind. Its remaining files are then orphans."""
        tried = []
        for links in self._possible_links(samples, kind, is_rare=_RARE * len(kind) < sample_count):
            tried.append((len(np.unique(links.sidecars)), links))
            if 2 * tried[-1][0] > len(kind):
                break
        most = max(paired for paired, _ in tried)
        return next(links for paired, links in tried if 2 * paired > most or not most)

    def _possible_links(self, samples: Matches, kind: Array, is_rare: bool) -> Iterator[Links]:
        """Yield links from the surest to the loosest. A text, or a file in a parallel folder, may be far away."""
        evidence, matcher = self.evidence, self._matcher
        is_parallel = not evidence.is_content[kind[0]] or evidence.in_parallel_folder[kind].any()
        is_loose = self._try_all or (is_parallel and not is_rare)
        namings = [AS_IS, _CHANNEL if evidence.is_channel[kind[0]] else self._sure_naming]
        if is_loose:
            namings += [_LAST_WORD, _LAST_WORDS, *_RARE_NAMINGS * self._try_all]
        matches: dict[str, Matches] = {}
        for areas in (NEAR, *([area] for area in matcher.areas[len(NEAR) :] if is_loose)):
            for naming, area in product(namings, areas):
                if naming not in matches:
                    template = self.template(kind, naming)
                    matches[naming] = matcher.match(template, kind, greedy="*" in template.text.rpartition("/")[2])
                links = matcher.link(samples, matches[naming], area)
                yield links if areas is NEAR else links.unshared()
        if not is_rare:  # A folder with one sample is all about that sample.
            inside = kind[np.array([bool(place.home) for place in matcher.places])[self._listing.folder_of[kind]]]
            template = self.template(kind, NO_ID)
            if not (self._try_all and "*" in template.text.rpartition("/")[2]):  # It would match the samples too.
                yield matcher.link(samples, Matches(template, inside, {}), NEAR[-1]).unshared()

    def template(self, files: Array, naming: str = AS_IS) -> Template:
        """Return a template that matches these files, with the id where the naming puts it."""
        listing = self._listing
        stems = take(listing.stems, files)
        affixes = {"before": "", "after": ""}
        if naming not in (AS_IS, NO_ID):
            found = pc.extract_regex(stems, naming)
            for field, cells in zip(found.type, found.flatten(), strict=True):
                affixes[field.name] = any_of(pc.unique(pc.fill_null(cells, text(""))).to_pylist())
        name = any_of(pc.unique(stems).to_pylist()) if naming == NO_ID else "{before}{{id}}{after}".format(**affixes)
        suffixes = pc.unique(take(listing.suffixes, files)).to_pylist()
        folders = take(self._matcher.inner_folders, np.unique(listing.folder_of[files])).to_pylist()
        folder = any_folder_of([path.split("/")[:-1] for path in folders])
        return Template(folder + name + any_of(suffixes, most=len(suffixes)))
