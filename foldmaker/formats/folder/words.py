"""What the names of files and folders say about their contents."""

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
JPEGS = _extensions("jpg jpeg")

_IMAGES = r"(?:jpeg)?images?|imgs?"
_SAMPLES = rf"{_IMAGES}|audios?|wavs?"
_MASKS = r"masks?|labels?|gts?|ground[-_ ]?truths?|segs?|segmentations?|annotations?|annos?|annots?"
_SIDECARS = rf"{_MASKS}|(?-i:anns?)|segmentation(?:class|object)|trimaps?|captions?|transcripts?"
_MARK = "[-_. ]"

# These are for Arrow, and match the end or the start of a stem: 12_mask, 12_mask_2, mask_12, img_12.
MASK_SUFFIX = rf"{_MARK}(?:{_MASKS})(?:_\d)?"
MASK_PREFIX = rf"(?:{_MASKS})(?:{_MARK}|$)"
SAMPLE_PREFIX = rf"(?i)^(?P<before>(?:{_SAMPLES}){_MARK})"
WORD = r"\d*[A-Za-z][A-Za-z0-9]*"

_KIND = re.compile(rf"(?i)(?<![a-z])(?:{_SAMPLES}|{_SIDECARS})(?![a-z])")
_DECATHLON = {"Tr": "_train", "Ts": "_test", "Val": "_valid"}


def kind_and_rest(folder: str) -> tuple[str, str]:
    """Split a folder's name into the word for a kind of file and the rest: train_masks is ("masks", "train")."""
    folder = re.sub(r"(?<=^images|^labels)(Tr|Ts|Val)$", lambda found: _DECATHLON[found[0]], folder)
    folder = re.sub(rf"(?i)^(train|valid|val|test)({_SAMPLES}|{_SIDECARS})$", r"\1_\2", folder)
    found = _KIND.search(folder)
    if not found:
        return "", folder
    return found[0], (folder[: found.start()] + folder[found.end() :]).strip("-_. ")


def is_kind(folder: str) -> bool:
    """Return whether a folder is named for nothing but the kind of its files."""
    return bool(_KIND.fullmatch(folder))


def names_images(folder: str) -> bool:
    return bool(re.fullmatch(_IMAGES, folder, re.IGNORECASE))


def names_samples(folder: str) -> bool:
    return bool(re.fullmatch(_SAMPLES, folder, re.IGNORECASE))


def names_sidecars(folder: str) -> bool:
    """Return whether a folder's name is a word for sidecars that can hardly be a class, as mask can."""
    return bool(re.fullmatch(_SIDECARS, folder, re.IGNORECASE)) and folder.lower() != "mask"


def mentions_images(folder: str) -> bool:
    return _mentions(_IMAGES, folder)


def mentions_sidecars(folder: str) -> bool:
    return _mentions(_SIDECARS, folder)


def _mentions(pattern: str, folder: str) -> bool:
    spaced = re.sub(r"(?<=[A-Za-z])(?=[A-Z][a-z])", " ", folder)  # PedMasks, PNGImages
    return bool(re.search(rf"(?i)(?<![a-z])(?:{pattern})(?![a-z])", spaced))


def denies_masks(folder: str) -> bool:
    """Return whether a folder has a name such as no_mask. Beside it, one called mask is a class."""
    return bool(re.search(r"(?i)(?<![a-z])(?:no|non|not|un|without)[-_ ]?mask", folder))
