import gzip
import lzma
import re

import numpy as np
import pytest

from l1gnn.data.level1.patterns import (
    END,
    NO_STROBE,
    ORBIT,
    START,
    VALID,
    Pattern,
    is_pattern,
    pattern_text,
    read_pattern,
)
from l1gnn.errors import L1gnnError

DATA = np.array([[0xFEDCBA9876543210, 0], [1, 0xAB], [0, 2**64 - 1]], np.uint64)
FLAGS = np.array([[ORBIT | START | VALID, 0], [END | VALID, START | VALID], [0, VALID]], np.uint8)
PATTERN = Pattern((4, 117), DATA, FLAGS)
EMP = (
    "ID: test\n"
    "Metadata: (strobe,) start of orbit, start of packet, end of packet, valid\n"
    "\n"
    "      Link              004                    117        \n"
    "Frame 0000    1101 fedcba9876543210  0000 0000000000000000\n"
    "Frame 0001    0011 0000000000000001  0101 00000000000000ab\n"
    "Frame 0002    0000 0000000000000000  0001 ffffffffffffffff\n"
)
APX = (
    "#Sideband ON\n"
    "#LinkLabel                LINK_04                    LINK_117    \n"
    "#BeginData\n"
    "0x0000    0x03 0xfedcba9876543210    0x00 0x0000000000000000\n"
    "0x0001    0x09 0x0000000000000001    0x03 0x00000000000000ab\n"
    "0x0002    0x00 0x0000000000000000    0x01 0xffffffffffffffff\n"
)
EMP_V1 = "Board x\n Quad/Chan :  q00c0\n      Link :  000\nFrame 0000 : 1v0000000000000001\n"
BOTH = pytest.mark.parametrize("text", [EMP, APX], ids=["emp", "apx"])


@pytest.fixture
def file(tmp_path):
    def file(content):
        path = tmp_path / "links.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return file


def plain(pattern):
    assert (pattern.data.dtype, pattern.flags.dtype) == (np.uint64, np.uint8)
    return pattern.channels, pattern.data.tolist(), pattern.flags.tolist()


def test_the_text_is_laid_out_as_cmssw_does():
    assert pattern_text(PATTERN, "emp", "test") == EMP
    assert pattern_text(PATTERN, "apx", "test") == APX
    assert pattern_text(PATTERN.of_channels([117, 4]), "emp", "test") == EMP


def test_both_formats_are_read(file):
    assert plain(read_pattern(file(EMP))) == plain(PATTERN)
    assert plain(read_pattern(file(APX))) == plain(Pattern((4, 117), DATA, FLAGS & 7))


def test_only_a_channel_with_a_low_strobe_gets_its_digit(file):
    flags = FLAGS.copy()
    flags[1, 1] |= NO_STROBE
    text = pattern_text(Pattern((4, 117), DATA, flags), "emp", "test")
    assert text.splitlines()[3:6] == [
        "      Link              004                     117        ",
        "Frame 0000    1101 fedcba9876543210  10000 0000000000000000",
        "Frame 0001    0011 0000000000000001  00101 00000000000000ab",
    ]
    assert read_pattern(file(text)).flags.tolist() == flags.tolist()


@pytest.mark.parametrize("name", ["", "a\nFrame 0000", "a\r\nb\x0b\x85\u2028\0", "\udc80 é"])
def test_a_name_adds_no_lines(name, file):
    text = pattern_text(PATTERN, "emp", name)
    assert text.startswith("ID: ")
    assert text.splitlines()[1:] == EMP.splitlines()[1:]
    assert plain(read_pattern(file(text))) == plain(PATTERN)


def test_the_id_line_may_be_in_lower_case(file):
    assert plain(read_pattern(file(EMP.replace("ID:", "Id:")))) == plain(PATTERN)


@pytest.mark.parametrize(("format", "kept"), [("emp", 31), ("apx", 7)])
@pytest.mark.parametrize("shape", [(1, 1), (1024, 128), (66_000, 1)])
def test_random_patterns_come_back(format, kept, shape, file):
    rng = np.random.default_rng(0)
    data, flags = rng.integers(0, 2**64, shape, np.uint64), rng.integers(0, 32, shape, np.uint8)
    channels = tuple(range(shape[1]))
    back = read_pattern(file(pattern_text(Pattern(channels, data, flags), format, "x")))
    assert len(back) == shape[0]
    assert plain(back) == plain(Pattern(channels, data, flags & kept))


def test_absent_channels_are_idle():
    assert plain(PATTERN.of_channels([117, 0])) == (
        (117, 0),
        [[0, 0], [0xAB, 0], [2**64 - 1, 0]],
        [[0, 0], [START | VALID, 0], [VALID, 0]],
    )


CHANGES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "comments": lambda text: "# from a board\n" + text.replace("\n", "\n  # note\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "tabs": lambda text: re.sub(" +", "\t", text),
    "upper case": str.upper,
    "a long preface": lambda text: "#Sideband info is not used\n" * 1_000 + text,
    "no last line break": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


@BOTH
@pytest.mark.parametrize("change", CHANGES)
def test_harmless_differences_change_nothing(text, change, file):
    clean = plain(read_pattern(file(text)))
    path = file(CHANGES[change](text))
    assert is_pattern(path)
    assert plain(read_pattern(path)) == clean


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (EMP, r"  ([01]{4} [0-9a-f]{16})", r"  1\1"),
        (APX, "#Sideband ON\n", ""),
        (APX, "ON", "OFF"),
        (APX, "0x09 ", "0xfd "),
    ],
    ids=["high strobe", "no sideband line", "sideband off", "other sideband bits"],
)
def test_what_cmssw_ignores_is_ignored(text, old, new, file):
    changed, times = re.subn(old, new, text)
    assert times
    assert plain(read_pattern(file(changed))) == plain(read_pattern(file(text)))


MALFORMED = {
    "line 6: expected 4 columns .* found 2": EMP.replace("  0101 00000000000000ab", ""),
    "line 5: expected 4 columns .* found 5": APX.replace("ab\n", "ab 0x00\n"),
    "line 6: the word '0+ag' of channel 117 is not 16 hex": EMP.replace("ab\n", "ag\n"),
    "line 6: the word '0+a' of channel 117": EMP.replace("ab\n", "a\n"),
    "line 4: the word 'fedc.* is not 0x and 16": APX.replace("0xfedc", "fedc"),
    "line 5: the flags '1201' of channel 4": EMP.replace("1101", "1201"),
    "line 5: the flags '0x9z'": APX.replace("0x09", "0x9z"),
    "line 7: expected frame 2, found frame 3": EMP.replace("Frame 0002", "Frame 0003"),
    "line 5: expected frame 1, found frame 16": APX.replace("0x0001 ", "0x0010 "),
    "line 8: expected a frame and its index, found 'ID: test'": EMP + EMP,
    "line 4: channel 4 is listed more than once": EMP.replace("117", "4"),
    "line 2: 'LINK_X' is not a channel label": APX.replace("LINK_04", "LINK_x"),
    "line 4: the header names no channel": re.sub("Link.*", "Link", EMP),
    "line 1: .* header is missing": EMP[EMP.index("Frame") :],
    "line 3: expected the header line 'Metadata": re.sub("Metadata.*\n", "", EMP),
    "line 3: expected the header line '#BeginData'": APX.replace("#BeginData\n", ""),
    "line 1: expected the header line '#BeginData', found the end": "#LinkLabel LINK_00\n",
    "line 2: expected the header line 'Metadata": EMP.replace("Metadata", "Metadta"),
    "line 7: the file looks truncated": EMP[:-5],
    "line 6: the file looks truncated": APX[:-25],
    "line 4: .* no frames": EMP[: EMP.index("Frame")],
    "line 4: .* no sideband .* Sideband ON": re.sub("0x0. ", "", APX).replace("ON", "OFF"),
    "line 1: this is the EMP v1 format": EMP_V1,
}


@pytest.mark.parametrize("reason", MALFORMED)
def test_a_malformed_file_is_refused_with_its_line(reason, file):
    path = file(MALFORMED[reason])
    assert is_pattern(path)
    with pytest.raises(L1gnnError, match=rf"links\.dat, {reason}"):
        read_pattern(path)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty file"),
        (b"# only a comment\n", "line 1: this is not a pattern file"),
        (b"\x1b\x00" + np.random.default_rng(0).bytes(9000), "line 1: this is not a pattern file"),
        (b"ID: 7\nname: x\n", "line 2: expected the header line"),
        (b"\x1f\x8b" + bytes(50), "line 1: .* damaged"),
        (gzip.compress(EMP.encode())[:-20], "truncated or damaged"),
    ],
    ids=["empty", "comment", "junk", "yaml", "bad gzip", "cut gzip"],
)
def test_other_content_is_refused_in_printable_words(content, reason, file):
    with pytest.raises(L1gnnError, match=reason) as refusal:
        read_pattern(file(content))
    assert str(refusal.value).isprintable()


def test_other_files_are_no_patterns(file):
    for content in (b"root\0\0\xf5", b"PAR1\x15", b"\x89HDF\r\n"):
        assert not is_pattern(file(content))


@pytest.mark.parametrize(
    ("pattern", "format", "reason"),
    [
        (Pattern((4, 4), DATA, FLAGS), "emp", "distinct channels"),
        (Pattern((4, 5), DATA[:0], FLAGS[:0]), "apx", "at least one frame"),
        (PATTERN, "x2o", "no pattern format 'x2o'"),
    ],
)
def test_what_could_not_be_read_back_is_not_written(pattern, format, reason):
    with pytest.raises(L1gnnError, match=reason):
        pattern_text(pattern, format, "x")
