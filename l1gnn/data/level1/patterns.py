"""EMP v2 and APx pattern files: what a board's links carry, one line per clock."""

import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TextIO

import numpy as np
from numpy.typing import NDArray

from l1gnn.errors import L1gnnError
from l1gnn.files import check_readable, file_format

VALID, START, END, ORBIT, NO_STROBE = 1, 2, 4, 8, 16
Format = Literal["emp", "apx"]

_METADATA = "Metadata: (strobe,) start of orbit, start of packet, end of packet, valid"
_APX_HEADS = ("#linklabel", "#begindata")  # CMSSW skips the #Sideband line, whatever it says
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError)
_LONGEST_LINE = 1 << 20  # keeps a large file without line breaks out of memory


@dataclass(frozen=True)
class Pattern:
    """The 64-bit word and the flags of each `[clock, column]`; `channels` labels the columns."""

    channels: tuple[int, ...]
    data: NDArray[np.uint64]
    flags: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.data)

    def of_channels(self, channels: Iterable[int]) -> "Pattern":
        """These channels in this order; one that the pattern lacks is idle."""
        wanted = tuple(map(int, channels))
        column = {channel: index for index, channel in enumerate(self.channels)}
        columns = [column.get(channel, -1) for channel in wanted]
        idle = ((0, 0), (0, 1))
        return Pattern(
            wanted, np.pad(self.data, idle)[:, columns], np.pad(self.flags, idle)[:, columns]
        )


def _emp_digits(flags: int) -> str:
    order = (NO_STROBE, ORBIT, START, END, VALID)
    return "".join("1" if (flags ^ NO_STROBE) & bit else "0" for bit in order)


def _sideband(flags: int) -> int:
    return flags & (VALID | START) | (8 if flags & END else 0)


@dataclass(frozen=True)
class _Dialect:
    """How a format spells a line of data, in lower case."""

    lead: int  # tokens before the first channel
    index: re.Pattern[str]
    base: int
    flags: Mapping[str, int]
    flags_rule: str
    words: re.Pattern[str]
    word_rule: str


_EMP = _Dialect(
    lead=2,
    index=re.compile(r"frame ([0-9]{1,12})"),
    base=10,
    flags={_emp_digits(flags): flags for flags in range(32)}
    | {_emp_digits(flags)[1:]: flags for flags in range(16)},
    flags_rule="4 or 5 binary digits",
    words=re.compile(r"(?:[0-9a-f]{16} )+"),
    word_rule="16 hex digits",
)
_APX = _Dialect(
    lead=1,
    index=re.compile(r"0x([0-9a-f]{1,12})"),
    base=16,
    flags={f"0x{byte:02x}": byte & 3 | (END if byte & 8 else 0) for byte in range(256)},
    flags_rule="0x and 2 hex digits",
    words=re.compile(r"(?:0x[0-9a-f]{16} )+"),
    word_rule="0x and 16 hex digits",
)


def pattern_text(pattern: Pattern, format: Format, name: str) -> str:
    """The file that CMSSW would write: channels ascend, and APx has no name, orbit or strobe."""
    shape = (len(pattern), len(set(pattern.channels)))
    if (
        0 in shape
        or min(pattern.channels) < 0
        or {pattern.data.shape, pattern.flags.shape} != {shape}
    ):
        raise L1gnnError(
            "A pattern file needs at least one frame, and one column for each of its distinct "
            f"channels from 0 up; these are {list(pattern.channels)} for {pattern.data.shape}."
        )
    pattern = pattern.of_channels(sorted(pattern.channels))
    if format == "apx":
        labels = "".join(f"{'':16}LINK_{channel:02d}{'':4}" for channel in pattern.channels)
        head = f"#Sideband ON\n#LinkLabel{labels}\n#BeginData\n"
        rows = _rows(pattern, [f"    0x{_sideband(flags):02x} 0x" for flags in range(32)])
        return head + "".join(f"0x{clock:04x}{row}\n" for clock, row in enumerate(rows))
    if format != "emp":
        raise L1gnnError(f"There is no pattern format {format!r}; there are emp and apx.")
    strobed = [bool(np.any(column & NO_STROBE)) for column in pattern.flags.T]
    labels = "".join(
        f"{' ' * (13 if wide else 12)}{channel:03d}{'':8}"
        for channel, wide in zip(pattern.channels, strobed, strict=True)
    )
    title = "".join(letter if letter.isprintable() else " " for letter in name)
    head = f"ID: {title}\n{_METADATA}\n\n      Link  {labels}\n"
    keep = np.ones((len(strobed), 24), np.bool_)
    keep[:, 2] = strobed  # the strobe's digit is written only where it is ever low
    rows = _rows(pattern, [f"  {_emp_digits(flags)} " for flags in range(32)], keep)
    return head + "".join(f"Frame {clock:04d}  {row}\n" for clock, row in enumerate(rows))


def _rows(pattern: Pattern, leads: list[str], keep: NDArray[np.bool_] | None = None) -> list[str]:
    """Each clock's columns: the lead that the flags select, then the word."""
    table = np.frombuffer("".join(leads).encode(), np.uint8).reshape(len(leads), -1)
    digits = np.frombuffer(pattern.data.astype(">u8").tobytes().hex().encode(), np.uint8)
    cells = np.concatenate([table[pattern.flags], digits.reshape(*pattern.data.shape, 16)], axis=2)
    return [(row if keep is None else row[keep]).tobytes().decode() for row in cells]


def is_pattern(path: Path) -> bool:
    """Every other input is binary, so any text gets `read_pattern`'s reasons and line numbers."""
    check_readable(path)
    return file_format(path) is None


def read_pattern(path: Path) -> Pattern:
    """A file of either format, plain or compressed, with its channels in the file's order."""
    check_readable(path)
    with _open(path) as file:
        lines = _Lines(file)
        try:
            return _frames(lines, *_header(lines))
        except _MalformedError as error:
            raise L1gnnError(f"{path}, line {max(lines.number, 1)}: {error}.") from None
        except _DAMAGE as error:
            raise L1gnnError(
                f"{path}, line {lines.number + 1}: the compressed data are truncated or damaged; "
                "copy the file again."
            ) from error


class _MalformedError(Exception):
    """What is wrong with the line just read."""


class _Lines(Iterator[str]):
    """The stripped lines that are neither blank nor comments."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.number = 0
        self.ended = True  # whether the latest line had its line break

    def __next__(self) -> str:
        while raw := self._file.readline(_LONGEST_LINE):
            self.number += 1
            self.ended = raw.endswith("\n")
            line = raw.strip()
            if line and (line[0] != "#" or line.split()[0].lower() in _APX_HEADS):
                return line
        raise StopIteration


def _open(path: Path) -> TextIO:
    with path.open("rb") as file:
        magic = file.read(6)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.open(path, "rt", encoding="utf-8-sig", errors="replace")
    if magic == b"\xfd7zXZ\0":
        return lzma.open(path, "rt", encoding="utf-8-sig", errors="replace")
    return path.open(encoding="utf-8-sig", errors="replace")


def _shown(text: str) -> str:
    return ascii(text[:40]) + ("..." if len(text) > 40 else "")


def _after(head: str, line: str) -> list[str]:
    """The tokens of a header line that follow those it must start with."""
    tokens, wanted = line.upper().split(), head.upper().split()
    if tokens[: len(wanted)] != wanted:
        found = _shown(line) if line else "the end of the file"
        raise _MalformedError(f"expected the header line '{head}', found {found}")
    return tokens[len(wanted) :]


def _header(lines: _Lines) -> tuple[_Dialect, tuple[int, ...]]:
    line = next(lines, "")
    if line.upper().startswith("ID:"):  # the track finder's demonstrator writes "Id:"
        _after(_METADATA, next(lines, ""))
        return _EMP, _channels(_after("Link", next(lines, "")), "")
    if line.startswith("#"):
        channels = _channels(_after("#LinkLabel", line), "LINK_")
        _after("#BeginData", next(lines, ""))
        return _APX, channels
    if line.split()[:1] == ["Board"]:
        raise _MalformedError(
            "this is the EMP v1 format, which marks no packets; write the file as EMPv2"
        )
    raise _MalformedError(
        "this is not a pattern file, or its header is missing, nor is it ROOT or Parquet: expected "
        f"'ID:' (EMP v2) or '#LinkLabel' (APx), found {_shown(line) if line else 'nothing'}"
    )


def _channels(labels: list[str], prefix: str) -> tuple[int, ...]:
    if not labels:
        raise _MalformedError("the header names no channel")
    for label in labels:
        if not re.fullmatch(prefix + "[0-9]{1,9}", label):
            raise _MalformedError(f"{_shown(label)} is not a channel label such as {prefix}07")
    channels = tuple(int(label.removeprefix(prefix)) for label in labels)
    channel, times = Counter(channels).most_common(1)[0]
    if times > 1:
        raise _MalformedError(f"channel {channel} is listed more than once")
    return channels


def _frames(lines: _Lines, dialect: _Dialect, channels: tuple[int, ...]) -> Pattern:
    data, flags = bytearray(), bytearray()
    lead = dialect.lead
    for clock, line in enumerate(lines):
        tokens = line.lower().split()
        index = dialect.index.fullmatch(" ".join(tokens[:lead]))
        words = " ".join(tokens[lead + 1 :: 2]) + " "
        # Looking the flags up checks them too: 255 stands for a bad token.
        row = bytes(map(dialect.flags.get, tokens[lead::2], b"\xff" * len(channels)))
        whole = len(tokens) == lead + 2 * len(channels) and 255 not in row
        if not (index and whole and dialect.words.fullmatch(words)):
            cause = _fault(line.split(), dialect, channels)
            raise _MalformedError(cause if lines.ended else f"the file looks truncated: {cause}")
        if (found := int(index[1], dialect.base)) != clock:
            raise _MalformedError(f"expected frame {clock}, found frame {found}")
        data += bytes.fromhex(words.replace("0x", ""))
        flags += row
    if not flags:
        raise _MalformedError("the file ends after its header, with no frames")
    return Pattern(
        channels,
        np.frombuffer(data, ">u8").astype(np.uint64).reshape(-1, len(channels)),
        np.frombuffer(flags, np.uint8).reshape(-1, len(channels)),
    )


def _fault(tokens: list[str], dialect: _Dialect, channels: tuple[int, ...]) -> str:
    """Why a line is no frame; token by token, since it runs once."""
    index, cells = " ".join(tokens[: dialect.lead]), tokens[dialect.lead :]
    if not dialect.index.fullmatch(index.lower()):
        return f"expected a frame and its index, found {_shown(' '.join(tokens))}"
    if dialect is _APX and len(cells) == len(channels) and min(map(len, cells)) == 18:
        return "the words have no sideband to mark the valid ones; write the file with Sideband ON"
    if len(cells) != 2 * len(channels):
        return (
            f"expected {2 * len(channels)} columns (flags and a word for each channel), "
            f"found {len(cells)}"
        )
    for channel, flags, word in zip(channels, cells[::2], cells[1::2], strict=True):
        if flags.lower() not in dialect.flags:
            return f"the flags {_shown(flags)} of channel {channel} are not {dialect.flags_rule}"
        if not dialect.words.fullmatch(f"{word.lower()} "):
            return f"the word {_shown(word)} of channel {channel} is not {dialect.word_rule}"
    return "this is not a frame"
