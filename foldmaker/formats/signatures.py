"""Knows other kinds of file by their first bytes, so that a misnamed one gets the right advice."""

import re

from foldmaker.util.messages import FoldError, flag

JSON = rb'\s*(\{\s*"|\[\s*[\[{]|\[\s*\]\s*$)'
# These formats are not read. A signature of letters alone could start a header, so each includes more.
_UNSUPPORTED = {
    rb"\x89HDF\r\n\x1a\n": "HDF5",
    rb"\x0e\x03\x13\x01": "HDF4",
    rb"(?i)(?:\s|%[^\r\n]*+)*+@relation\s": "ARFF",
    rb"SQLite format 3\0": "an SQLite database",
    rb"(?s).{8}DUCK..\0\0": "a DuckDB database",
    rb"\0\x01\0\0Standard (?:Jet|ACE) DB": "an Access database",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"Obj\x01": "Avro",
    rb"(?s)ORC.{0,8}[\0-\x08]": "ORC",
    rb"CDF[\x01\x02\x05]": "NetCDF",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"(?:RD[AX]\d\n)?X\n\0\0\0": "R data",
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0": "a Stata file",
    rb"\$FL[23]@\(#\)": "an SPSS file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": "a SAS file",
    rb"%%MatrixMarket ": "a Matrix Market file",
    rb"SIMPLE  = {20}T": "FITS",
    rb"FEA1\0": "Feather's version 1",
    rb"%PDF-\d": "a PDF document",
    rb"(?i)\s*<(\?xml|!doctype|html)": "HTML or XML",
}
_SIGNATURE_BYTES = 1 << 16  # An ARFF file may start with pages of comments.


def refuse_other_formats(head: bytes, name: str, expected: str) -> None:
    """Raise if `head`, the start of a file without its byte-order mark, is not text of the `expected` format."""
    advice = {
        rb"PK\x03\x04|\xd0\xcf\x11\xe0": "an Excel workbook or a zip archive. Save it as CSV, or name it .zip",
        JSON: "JSON. Pass it as a file named .jsonl or .json",
        rb"PAR1\x15": "Parquet. Pass it as a file named .parquet",
        rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed. Pass it as a file named .gz, .bz2, .xz or .zst",
        rb"(?s)ARROW1|\xff{4}..\0\0": "an Arrow (Feather) file. Pass it as a file named .feather",
        rb"(?s)(?=.{0,256}\0).{257}ustar": "a tar archive. Unpack it, and name the table to read",
        **{pattern: f"{kind}. Convert it to CSV or Parquet" for pattern, kind in _UNSUPPORTED.items()},
        rb"\xff\xfe|\xfe\xff|[^\0]?\0[^\0]\0": f"UTF-16 text. Pass {flag('encoding', 'utf-16')}",
        rb"[^\0\r\n]{0,200}\0": f"binary, or text in another encoding. For text, pass {flag('encoding')}",
    }
    for pattern, kind in advice.items():
        if not kind.startswith(expected) and re.match(pattern, head[:_SIGNATURE_BYTES]):
            raise FoldError(f"{name} is not {expected}: it looks like {kind}.")
