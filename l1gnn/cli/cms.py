"""The commands for CMS's formats: Level-1 tracks, pattern files and the emulator."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from l1gnn.cli.options import Columns, Events, Model, Output, OutputFolder, Threshold
from l1gnn.errors import L1gnnError

_FAILURES_LISTED = 10


def reconstruct(
    file: Annotated[Path, Argument(help="A generated sample or a Delphes file.")],
    output: Output,
    response: Annotated[
        Path | None, Option(help="A YAML file of acceptance, efficiency, resolution and fakes.")
    ] = None,
) -> None:
    """Write what Level-1 tracking finds among true tracks."""
    from l1gnn.data.level1.reconstruct import reconstruct

    reconstruct(file, output, response=response)


def patterns(
    model: Model,
    files: Events,
    output: OutputFolder,
    format: Annotated[Literal["emp", "apx"], Option(case_sensitive=False)] = "emp",
    events: Annotated[int | None, Option(help="How many events to write; else all.")] = None,
    threshold: Threshold = None,
    columns: Columns = None,
) -> None:
    """Write a board's input patterns, and the outputs that it must give."""
    from l1gnn.flow.board_files import patterns

    written = patterns(
        model, files, output, format=format, events=events, threshold=threshold, columns=columns
    )
    print(f"{output}: {len(written)} input patterns, each with its expected output")


def compare(
    model: Model,
    played: Annotated[Path, Argument(help="The pattern file that the board was played.")],
    captured: Annotated[Path, Argument(help="The pattern file that was captured from it.")],
    threshold: Threshold = None,
    channel: Annotated[int | None, Option(help="The output link; else the best match.")] = None,
    offset: Annotated[int | None, Option(help="The latency in clocks; else the best.")] = None,
) -> None:
    """Compare a board's captured output with the reference, at the offset that fits."""
    from l1gnn.flow.board_files import compare

    found = compare(model, played, captured, threshold=threshold, channel=channel, offset=offset)
    line = f"{found.matching} events match on channel {found.channel}, at an offset of "
    line += f"{found.offset} clocks; {found.outside} more lie outside the capture."
    if found.failures:
        heading = f"The capture has {len(found.failures)} faults. {line}"
        raise L1gnnError("\n".join([heading, *found.failures[:_FAILURES_LISTED]]))
    print(line)


def emulator(
    model: Model,
    output: OutputFolder,
    name: Annotated[str | None, Option(help="The library's name; else the model's.")] = None,
    version: int = 1,
) -> None:
    """Write, build and check the C++ as an emulator library for CMSSW."""
    from l1gnn.flow.emulator import emulator

    print(f"{emulator(model, output, name=name, version=version)} matches the reference.")
