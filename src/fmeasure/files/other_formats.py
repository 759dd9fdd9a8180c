"""Files of a known kind that are not read. Each is named, with a way to get its rows scored."""

import re
from typing import NamedTuple

from fmeasure.core.errors import InputError

START_BYTES = 1024
"""How much of a file is needed to tell its kind."""


class OtherFormat(NamedTuple):
    """A kind of file, told by a pattern at the start of its bytes or by the end of its name."""

    noun: str
    advice: str
    start: bytes | None
    suffixes: tuple[str, ...] = ()


def _load_with(reader: str) -> str:
    return f"Load it in Python with {reader} and pass the result, or save it as Parquet or CSV."


_UNSAFE = "Loading one can run any code, so it is never opened. If you trust it, "
_UNPACK = "Unpack it, and pass the file or the folder."
_NO_ROWS = "Pass the file that has a truth or a prediction for each example."

OTHER_FORMATS = (
    OtherFormat(
        "a PyTorch file",
        _UNSAFE + "load it with torch.load and pass the tensors, or save them with numpy.savez.",
        rb"\x80\x02\x8a\x0al\xfc\x9cF|PK\x03\x04.{26}[^\0]*/data\.pkl",
    ),
    OtherFormat(
        "a pickle",
        _UNSAFE + "load it yourself and pass the result, or save it with to_parquet or numpy.savez.",
        rb"\x80[\x02-\x05]",
        (".pkl", ".pickle", ".joblib"),
    ),
    OtherFormat("an xls or a locked workbook", "Save it as xlsx or CSV.", rb"\xd0\xcf\x11\xe0"),
    OtherFormat("an OpenDocument file", "Save it as xlsx or CSV.", rb"PK\x03\x04.{26}mimetype"),
    OtherFormat("an Arrow or Feather file", _load_with("pyarrow.feather.read_table"), rb"ARROW1\0|FEA1\0"),
    OtherFormat("an Arrow stream", _load_with("polars.read_ipc_stream"), rb"\xff\xff\xff\xff..\0\0"),
    OtherFormat("an ORC file", _load_with("pandas.read_orc"), rb"ORC.{0,8}\0", (".orc",)),
    OtherFormat("an Avro file", _load_with("polars.read_avro"), rb"Obj\x01"),
    OtherFormat("an HDF5 file", _load_with("h5py or pandas.read_hdf"), rb"\x89HDF"),
    OtherFormat("a MATLAB file", _load_with("scipy.io.loadmat"), rb"MATLAB \d\.\d MAT-file"),
    OtherFormat("a safetensors file", _load_with("safetensors.numpy.load_file"), rb'.{4}\0{4}\{"'),
    OtherFormat("an SQLite database", _load_with("pandas.read_sql"), rb"SQLite format 3\0"),
    OtherFormat("a DuckDB database", _load_with("duckdb.connect(path).table(name)"), rb".{8}DUCK.{0,3}\0"),
    OtherFormat("an R data file", "In R, save the table with write.csv.", rb"RD[XA][23]\n|X\n\0\0\0"),
    OtherFormat("a Stata, SPSS or SAS file", "Export it as CSV.", rb"<stata_dta>|\$FL2@", (".sas7bdat",)),
    OtherFormat("a spaCy DocBin", "Load it with spaCy, and pass each document's spans.", None, (".spacy",)),
    OtherFormat("a tar, 7z or RAR archive", _UNPACK, rb".{257}ustar[\0 ]|7z\xbc\xaf|Rar!\x1a"),
    OtherFormat("compressed with LZ4 or Snappy", _UNPACK, rb'\x04"M\x18', (".lz4", ".snappy")),
    OtherFormat("a PDF or an image", _NO_ROWS, rb"%PDF-\d|\x89PNG|\xff\xd8\xff"),
    OtherFormat("a Jupyter notebook", _NO_ROWS, None, (".ipynb",)),
    OtherFormat(
        "a Git LFS pointer, not the file itself",
        "Fetch the file with git lfs pull.",
        rb"version https://git-lfs",
    ),
    OtherFormat(
        "an HTML or XML page",
        "If it was downloaded, fetch the raw file. Otherwise export its rows as CSV.",
        rb"(?i)\s*<(!doctype html|\?xml )",
    ),
    OtherFormat("an ARFF file", "In Weka, save it as CSV.", rb"(?i)(\s|%[^\n]*\n)*@relation\s"),
    OtherFormat(
        "Weka's plain-text output",
        "Have Weka write CSV, with -classifications weka.classifiers.evaluation.output.prediction.CSV, "
        "and name its column predicted as the prediction.",
        rb"(\s|===[^\n]*\n)*inst# +actual +predicted",
    ),
    OtherFormat(
        "LIBSVM's output with probabilities",
        "Predict without -b 1, which writes one label a line.",
        rb"labels( -?\d+){2,} ?\r?\n",
    ),
    OtherFormat(
        "a saved result, which has measures and no examples",
        f"{_NO_ROWS} A saved report can be a baseline, and in Python, Report.load opens it.",
        rb'\s*\{\s*("passed":\s*\w+,\s*)?"format":\s*\d+,\s*"signature":\s*"fmeasure:',
    ),
    OtherFormat(
        "a classification report, which has measures and no examples",
        _NO_ROWS,
        rb'[\s,"]*precision[ ,"]+recall[ ,"]+f1-score[ ,"]+support',
    ),
)


def refuse_other_format(start: bytes, suffix: str, name: str) -> None:
    """Refuse a file of one of `OTHER_FORMATS`, given its first bytes and the end of its name."""
    for known in OTHER_FORMATS:
        if suffix in known.suffixes or (known.start and re.match(known.start, start, re.DOTALL)):
            raise InputError(f"{name} is {known.noun}.\n{known.advice}")
