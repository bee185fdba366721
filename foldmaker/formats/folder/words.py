"""What the names of files and folders say about their contents."""

from __future__ import annotations

import re


def _extensions(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


IMAGES = _extensions("jpg jpeg jpe jfif png bmp gif tif tiff webp avif heic heif jp2 ppm pgm pbm pnm pfm exr dng mpo")
MEDIA = (
    IMAGES
    | _extensions("wav flac mp3 ogg opus m4a aac aif aiff au wma sph mid midi")
    | _extensions("mp4 avi mov mkv webm mpg mpeg m4v wmv flv 3gp")
    | _extensions("dcm dicom nii nii.gz mha mhd nrrd svs ndpi edf npy npz")
)
ANNOTATIONS = _extensions("txt xml json jsonl csv tsv yaml yml md lab ann textgrid srt vtt hea hdr names cache")

_SAMPLES = r"(?:jpeg)?images?|imgs?|audios?|wavs?"
_MASKS = r"masks?|labels?|gts?|ground[-_ ]?truths?|segs?|segmentations?|annotations?|annos?"
_SIDECARS = rf"{_MASKS}|anns?|segmentation(?:class|object)|trimaps?|captions?|transcripts?"
_MARK = "[-_. ]"

# These are for Arrow, and match the end or the start of a stem: 12_mask, 12_mask_2, mask_12, 12_sat.
MASK_AFFIX = rf"(?i){_MARK}(?:{_MASKS})(?:_\d)?$|^(?:{_MASKS})(?:{_MARK}|$)"
SAMPLE_AFFIX = rf"(?i)(?:^|{_MARK})(?:{_SAMPLES}|sat)$|^(?:{_SAMPLES}){_MARK}"
LAST_WORD = rf"{_MARK}(?:[A-Za-z][A-Za-z0-9]*|0000)$"  # nnU-Net numbers a scan's first channel 0000.

_KIND = re.compile(rf"(?i)(?<![a-z])(?:{_SAMPLES}|{_SIDECARS})(?![a-z])")
_DECATHLON = {"Tr": "_train", "Ts": "_test", "Val": "_valid"}


def kind_and_rest(folder: str) -> tuple[str, str]:
    """The word for a kind of file in a folder's name, and the rest: train_masks is ("masks", "train")."""
    folder = re.sub(r"(?<=^images|^labels)(Tr|Ts|Val)$", lambda found: _DECATHLON[found[0]], folder)
    found = _KIND.search(folder)
    if not found:
        return "", folder
    return found[0], (folder[: found.start()] + folder[found.end() :]).strip("-_. ")


def is_kind(folder: str) -> bool:
    """Whether a folder is named for nothing but the kind of its files."""
    return bool(_KIND.fullmatch(folder))


def names_samples(folder: str) -> bool:
    return bool(re.fullmatch(_SAMPLES, folder, re.IGNORECASE))


def mentions_sidecars(folder: str) -> bool:
    return bool(re.search(rf"(?i)(?<![a-z])(?:{_SIDECARS})(?![a-z])", folder))


def denies_masks(folder: str) -> bool:
    """Beside a folder such as no_mask, one called mask is a class."""
    return bool(re.search(r"(?i)(?<![a-z])(?:no|non|not|un|without)[-_ ]?mask", folder))
