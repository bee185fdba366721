from foldmaker.formats.folder.annotations.annotations import Annotations, Contents


def find(contents: Contents) -> Annotations | None:
    return None
