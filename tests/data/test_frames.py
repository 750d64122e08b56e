import numpy as np

from l1gnn.data.frames import TrackFraming
from l1gnn.data.tracks import Tracks
from l1gnn.fixed import Field
from l1gnn.settings import Selection

FRAMING = TrackFraming(
    3,
    (Field("pt", 8, False, -1), Field("z", 4, True, -1)),
    Field("threshold", 8, False),
    selection=Selection(),
)


def frame(*events):
    pt, eta, z = np.array([track for event in events for track in event], np.float32).T
    return FRAMING.frame(Tracks({"pt": pt, "eta": eta, "z": z}, np.array(list(map(len, events)))))


def test_selection_is_strict_and_keeps_empty_events():
    frames = frame([(2, 0, 0), (3, -2, 0)], [], [(2.5, 1.9, 1)])
    assert frames.valid.tolist() == [[False] * 3, [False] * 3, [True, False, False]]
    assert not frames.overflow.any()


def test_overflow_keeps_the_hardest_tracks_in_file_order():
    crowded = [(4, 0, 0), (9, 0, 1), (3, 0, 2), (4, 0, 3), (8, 0, -1)]
    frames = frame(crowded[:3], crowded, crowded[::-1])
    assert frames.overflow.tolist() == [False, True, True]
    assert frames.nodes[..., 1].tolist() == [[0, 1, 2], [0, 1, -1], [-1, 3, 1]]


def test_fields_round_to_even_and_saturate():
    frames = frame([(1000, 0, 0.25), (3.3, 0, 0.75), (3, 0, -1e30)])
    assert frames.nodes[0].tolist() == [[127.5, 0], [3.5, 1], [3, -4]]
