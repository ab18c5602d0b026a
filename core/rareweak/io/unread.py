"""Formats that are not read, known by their signatures, with the way to convert each."""

import re

from rareweak.errors import InputError

_SAVE = "Save its sheet as CSV UTF-8"
_WRITE_CSV = "write.csv({}, 'table.csv', row.names = FALSE)"


def _in_python(reader: str) -> str:
    return f"In Python: polars.{reader}(FILE).write_csv('table.csv')"


def _in_r(reader: str) -> str:
    return f"In R: {_WRITE_CSV.format(f'{reader}(FILE)')}"


_SIGNATURES = (
    (rb"PK\x03\x04.*?xl/(workbook|worksheets|_rels)", "an Excel workbook (.xlsx)", _SAVE),
    (rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis", "an OpenDocument file (.ods)", _SAVE),
    (rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an Excel workbook (.xls)", _SAVE),
    (rb"PAR1[\x00-\x08\x15-\x1f]", "a Parquet file", _in_python("read_parquet")),
    (rb"ARROW1\x00\x00", "an Arrow or Feather file", _in_python("read_ipc")),
    (rb"[XB]\n\x00\x00\x00[\x02\x03]", "an RDS file", _in_r("readRDS")),
    (rb"RD[XAB][23]\n", "an RData file", f"In R: load(FILE); {_WRITE_CSV.format('OBJECT')}"),
    (rb"<stata_dta>", "a Stata file", _in_r("haven::read_dta")),
    (rb"\$FL[23]@\(#\)", "an SPSS file", _in_r("haven::read_sav")),
    (rb"\x00{12}\xc2\xea\x81\x60", "a SAS file", _in_r("haven::read_sas")),
    (
        rb"\x89HDF\r\n\x1a\n",
        "an HDF5 file",
        "In Python: np.save('x.npy', h5py.File(FILE)[NAME])",
    ),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", "In MATLAB: writematrix(X, 'table.csv')"),
    (rb"\x80[\x02-\x05]", "a Python pickle", "Save its table as CSV, or its array by numpy.save"),
    (rb"SQLite format 3\x00", "an SQLite database", "Run: sqlite3 -csv -header FILE QUERY"),
    (rb"COREARRAYx0A", "a GDS file", "In R: SeqArray::seqGDS2VCF(FILE, 'calls.vcf.gz')"),
    (rb"sav\x00", "a SAV file", "Run: sav export FILE calls.vcf"),
    (rb"BAM\x01|CRAM[\x01-\x04]", "aligned reads (BAM or CRAM)", "Call variants, and give the VCF"),
    (rb"(TBI|CSI)\x01", "an index (.tbi or .csi)", "Give the file that it indexes"),
    (rb"%PDF-\d", "a PDF document", "Give its table as CSV or TSV"),
    (rb"BZh[1-9]1AY&SY", "compressed by bzip2", "Run: bunzip2 FILE"),
    (rb"\xfd7zXZ\x00", "compressed by xz", "Run: unxz FILE"),
    (rb"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", "Run: 7z x FILE"),
    (rb".{257}ustar[\x00 ][0 ][0\x00]", "a tar archive", "Run: tar -xf FILE"),
    (rb"\xff\xfe\x00\x00|\x00\x00\xfe\xff", "UTF-32 text", "Run: iconv -f UTF-32 -t UTF-8 FILE"),
    (rb"\xff\xfe|\xfe\xff", "UTF-16 text", "Run: iconv -f UTF-16 -t UTF-8 FILE"),
)
_SOUGHT_BYTES = 2**16

_TEXT_GENOTYPES = {
    ".ped": ("PLINK's .ped", "--pedmap PREFIX"),
    ".tped": ("PLINK's .tped", "--tfile PREFIX"),
    ".traw": (
        "PLINK's .traw",
        "--import-dosage FILE skip0=1 skip1=2 chr-col-num=1 pos-col-num=4 "
        "ref-first id-delim=_ --fam FAM",
    ),
    ".gen": ("an Oxford .gen", "--gen FILE ref-first --sample SAMPLE"),
    ".haps": ("an Oxford .haps", "--haps FILE ref-first --sample SAMPLE"),
}
_TRAW_HEADER = b"CHR\tSNP\t(C)M\tPOS\tCOUNTED\tALT\t"


def refuse(start: bytes) -> None:
    """Raise an error if a file that starts so, after decompression, has one of these formats."""
    start = start[:_SOUGHT_BYTES]
    if start.isascii() and b"\0" not in start and not start.startswith((b"%", b"<")):
        return
    for signature, name, conversion in _SIGNATURES:
        if re.match(signature, start, re.DOTALL):
            raise _error(name, conversion)


def refuse_text_genotypes(suffix: str, start: bytes) -> None:
    """With alleles coded as numbers these would pass as tables, and their positions as calls."""
    suffix = ".traw" if start.startswith(_TRAW_HEADER) else suffix
    if suffix in _TEXT_GENOTYPES:
        raise text_genotypes_error(suffix)


def text_genotypes_error(suffix: str) -> InputError:
    """It names the format with this suffix, and the command that converts it."""
    name, options = _TEXT_GENOTYPES[suffix]
    return _error(name, f"Run: plink2 {options} --make-pgen")


def _error(name: str, conversion: str) -> InputError:
    return InputError(f"it is {name}, which rareweak does not read. {conversion}.")
