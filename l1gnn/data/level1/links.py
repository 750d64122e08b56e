"""Track words on the links of a Global Track Trigger board, and the board's view of those links."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from l1gnn.data.level1.patterns import END, ORBIT, START, VALID, Pattern
from l1gnn.data.level1.track_word import LINKS, Words, codes, encode
from l1gnn.data.tracks import Tracks, place_in_event
from l1gnn.design import EVENT_CLOCKS

SLICES, SLOTS = 3, 104  # time slices of a board, and tracks of one event on a link
PACKET_CLOCKS = 3 * SLOTS // 2
CHANNELS = tuple(range(SLICES * LINKS))


def on_links(measured: Tracks) -> Tracks:
    """Each track's `word`, `link` and `slot`, in the order of arrival: by slot, and then by link.

    A link carries its tracks in the given order, and those past its last slot are lost.
    """
    words, links = encode(measured.columns)
    event = measured.event
    by_link = np.argsort(event * LINKS + links, kind="stable")
    slots = np.empty_like(links)
    slots[by_link] = place_in_event(np.bincount(event * LINKS + links))
    sent = np.flatnonzero(slots < SLOTS)
    sent = sent[np.argsort(((event * SLOTS + slots) * LINKS + links)[sent])]
    counts = np.bincount(event[sent], minlength=len(measured))
    return Tracks({"word": words[sent], "link": links[sent], "slot": slots[sent]}, counts)


def link_words(tracks: Tracks) -> Words:
    """`[event, link, slot]`, with zeros in the empty slots."""
    words = np.zeros((len(tracks), LINKS, SLOTS, 3), np.uint32)
    words[tracks.event, tracks.columns["link"], tracks.columns["slot"]] = tracks.columns["word"]
    return words


def valid_tracks(words: Words) -> Tracks:
    """The inverse of `link_words`."""
    event, slot, link = np.nonzero(codes(words, "valid").swapaxes(1, 2))
    counts = np.bincount(event, minlength=len(words))
    return Tracks({"word": words[event, link, slot], "link": link, "slot": slot}, counts)


def to_pattern(words: Words, clocks: int = 0) -> Pattern:
    """The events back to back on the three slices, padded to at least so many clocks."""
    clocks = max(clocks, (len(words) - 1) * EVENT_CLOCKS + PACKET_CLOCKS)
    data = np.zeros((clocks, SLICES, LINKS), np.uint64)
    flags = np.zeros(data.shape, np.uint8)
    for event, frames in enumerate(words.reshape(len(words), LINKS, -1).view("<u8")):
        start, time_slice = event * EVENT_CLOCKS, event % SLICES
        data[start : start + PACKET_CLOCKS, time_slice] = frames.T
        packet = flags[start : start + PACKET_CLOCKS, time_slice]
        packet[:], packet[-1] = VALID, VALID | END
        packet[0] |= START | ORBIT * (event < SLICES)
    return Pattern(CHANNELS, data.reshape(clocks, -1), flags.reshape(clocks, -1))


@dataclass(frozen=True)
class Packets:
    """The events that a board finds in a pattern."""

    words: Words
    starts: NDArray[np.int64]
    misaligned: NDArray[np.bool_]
    begins_orbit: NDArray[np.bool_]


def from_pattern(pattern: Pattern) -> Packets:
    """An event begins when any link of an idle slice starts a packet, unless another began less
    than an interval before. Any other start marks its slice's present or next event."""
    pattern = pattern.of_channels(CHANNELS)
    flags = pattern.flags.reshape(-1, SLICES, LINKS)
    data = np.where(flags & VALID, pattern.data.reshape(flags.shape), np.uint64(0))
    data = np.pad(data, ((0, PACKET_CLOCKS), (0, 0), (0, 0)))
    events: list[tuple[int, int]] = []
    misaligned: list[bool] = []
    latest, pending = dict[int, int](), set[int]()
    for clock, time_slice in np.argwhere((flags & (VALID | START) == VALID | START).any(axis=2)):
        if time_slice in latest and clock < events[latest[time_slice]][0] + PACKET_CLOCKS:
            misaligned[latest[time_slice]] = True
        elif events and clock < events[-1][0] + EVENT_CLOCKS:
            pending.add(time_slice)
        else:
            latest[time_slice] = len(events)
            events.append((clock, time_slice))
            misaligned.append(time_slice in pending)
            pending.discard(time_slice)
    starts, slices = np.array(events, np.int64).reshape(-1, 2).T
    frames = data[starts[:, None] + np.arange(PACKET_CLOCKS), slices[:, None]].swapaxes(1, 2)
    words = np.ascontiguousarray(frames, "<u8").view("<u4").reshape(-1, LINKS, SLOTS, 3)
    orbits = (~flags[starts, 0] & (VALID | START | ORBIT) == 0).any(axis=1) & (slices == 0)
    return Packets(words, starts, np.array(misaligned, bool), orbits)
