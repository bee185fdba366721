"""Every option, declared once for the command line and for Python."""

from foldmaker.options.bundle import Options
from foldmaker.options.groups import FoldOptions, KeyOptions, ModelOptions, OutputOptions, Reading, SchemeOptions

__all__ = ["FoldOptions", "KeyOptions", "ModelOptions", "Options", "OutputOptions", "Reading", "SchemeOptions"]
