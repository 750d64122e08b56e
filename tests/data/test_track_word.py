import math
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from l1gnn.data.level1.track_word import (
    FIELDS,
    LINKS,
    PT_TIMES_RINV,
    codes,
    decode,
    encode,
    pack,
)
from l1gnn.errors import L1gnnError

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
PLAIN = {"pt": 10.0, "eta": 0.5, "phi": 0.1, "d0": 0.0, "z0": 0.0, "charge": 1}
EDGES = {
    "chi2_rphi": [0, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 10, 15, 20, 35, 60, 200],
    "chi2_rz": [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 8, 10, 20, 50],
    "bend_chi2": [0, 0.75, 1, 1.5, 2.25, 3.5, 5, 20],
    "quality": [0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875],
}


def encoded(**changes):
    columns = PLAIN | changes
    arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
    return encode(dict(zip(columns, arrays, strict=True)))


def coded(field, **changes):
    return codes(encoded(**changes)[0], field).tolist()


def bits_of(word):
    return "".join(f"{part:032b}" for part in word[::-1])


def test_the_fields_fill_the_word_and_none_crosses_a_part():
    spans = [range(field.low, field.low + field.bits) for field in FIELDS.values()]
    assert sorted(bit for span in spans for bit in span) == list(range(96))
    assert all(span[0] // 32 == span[-1] // 32 for span in spans)


def test_a_word_worked_out_with_a_calculator():
    fit = {"chi2_rphi": 5.5, "chi2_rz": 0.7, "bend_chi2": 2.3, "hit_pattern": 61, "quality": 0.8}
    words, links = encoded(pt=5.0, eta=-1.0, phi=-2.0, d0=-12.5, z0=35.0, charge=-1, **fit)
    expected = [
        "1",
        "110011110100000",  # -0.00228514 / 3.66211e-7 = -6239.96
        "000011110110",  # sector 6 is centred on -2.094395: 0.094395 / 3.83495e-4 = 246.14
        "1000",
        "1110110100110010",  # -1.175201 x 4096 = -4813.6
        "000101011110",  # 3.5 / 0.00999469 = 350.19
        "0001",
        "1111011000000",  # -1.25 x 256 = -320
        "100",
        "0111101",
        "110",
        "000000",
    ]
    assert bits_of(words[0]) == "".join(expected)
    assert links.tolist() == [12]
    back = {name: column[0] for name, column in decode(words, links).items()}
    assert back == pytest.approx(
        {
            "pt": 0.01142569 / (6239.5 * 3.662109375e-7),
            "eta": math.asinh(-4813.5 / 4096),
            "phi": 246.5 * 3.834952e-4 - 2 * math.pi / 3,
            "d0": -3195 / 256,
            "z0": 3505 * 0.00999469,
            "charge": -1,
            "sector": 6,
            "chi2_rphi": 5,
            "chi2_rz": 0.5,
            "bend_chi2": 2.25,
            "hit_pattern": 61,
            "quality": 0.75,
        }
    )


def test_absent_fields_are_zero():
    assert pack({"valid": 1}).tolist() == [0, 0, 1 << 31]
    assert pack({"d0": [-1, 1], "other": 3}).tolist() == [[0xFFF80003, 0, 0], [0x80003, 0, 0]]
    assert [coded(name) for name in (*EDGES, "hit_pattern", "other")] == [[0]] * 6


@pytest.mark.parametrize("name", EDGES)
def test_a_bin_holds_its_lower_edge(name):
    edges = np.array(EDGES[name], float)
    last = len(edges) - 1
    assert coded(name, **{name: edges}) == list(range(last + 1))
    assert coded(name, **{name: np.nextafter(edges[1:], 0)}) == list(range(last))
    assert coded(name, **{name: [1e9, -0.1]}) == [last, last]
    assert decode(*encoded(**{name: edges + 0.01}))[name].tolist() == EDGES[name]


def test_values_are_floored_and_saturate():
    assert coded("d0", d0=[0, -1e-6, 0.039, 0.04, 160, -161]) == [0, -1, 0, 1, 4095, -4096]
    assert coded("z0", z0=[205, -205, 1e300]) == [2047, -2048, 2047]
    assert coded("tanl", eta=[2.8, -2.8, 1e4]) == [32767, -32768, 32767]
    assert coded("rinv", pt=[1.9, 1.9, 1e6, 1e6], charge=[1, -1, 1, -1]) == [16383, -16384, 0, -1]
    assert coded("phi", phi=[0.8, -0.8], sector=0) == [2047, -2048]


def test_values_are_narrowed_to_32_bits_first():
    assert coded("d0", d0=[10 - 1e-8, 10 - 1e-6]) == [256, 255]
    assert coded("tanl", eta=np.arcsinh([1 - 1e-9, 1 - 1e-7])) == [4096, 4095]
    # 1/R alone stays a double.
    assert coded("rinv", pt=PT_TIMES_RINV / (1024 * 3.662109375e-7) * (1 + 1e-12)) == [1023]


def test_every_step_of_phi_and_z0_agrees_with_scalar_arithmetic():
    def single(value):
        return struct.unpack("f", struct.pack("f", value))[0]

    steps = range(-2000, 2000)
    z0_step, phi_step, centre = 40.93825024 / 4096, 1.5707963392 / 4096, 7 * (2 * math.pi / 9)
    z0 = [10 * step * z0_step for step in steps]
    expected = [math.floor(single(value / 10) / z0_step) for value in z0]
    assert coded("z0", z0=z0) == expected != list(steps)
    phi = [centre - 2 * math.pi + step * phi_step for step in steps]
    local = [single(math.remainder(single(value) - centre, 2 * math.pi)) for value in phi]
    assert coded("phi", phi=phi, sector=7) == [math.floor(value / phi_step) for value in local]


def test_the_link_follows_the_sector_and_the_sign_of_eta():
    assert encoded(eta=[-1e-6, -0.0, 0.0, 2.0])[1].tolist() == [0, 1, 1, 1]
    phi = [0.34, 0.35, -0.34, -0.35, 3.14, -3.14, 2 * math.pi]
    assert encoded(eta=-1, phi=phi)[1].tolist() == [0, 2, 0, 16, 8, 10, 0]
    words, links = encoded(phi=3.1, sector=5)
    assert (links.tolist(), codes(words, "phi").tolist()) == ([11], [-1019])
    assert decode(words, links)["phi"] == pytest.approx([3.1], abs=2e-4)


@quick
@given(st.integers(0, 2**96 - 1), st.integers(0, LINKS - 1))
def test_any_word_survives_decoding(number, link):
    word = np.array([[number >> low & 0xFFFFFFFF for low in (0, 32, 64)]], np.uint32)
    fields = {name: codes(word, name) for name in FIELDS}
    assert pack(fields).tolist() == word.tolist()
    words, links = encode(decode(word, [link]))
    assert words.tolist() == pack(fields | {"valid": 1, "other": 0}).tolist()
    assert links.tolist() == [link // 2 * 2 + (fields["tanl"][0] >= 0)]


@quick
@given(
    pt=st.floats(2, 2000),
    eta=st.floats(-2.5, 2.5),
    phi=st.floats(-math.pi, math.pi),
    d0=st.floats(-159, 159),
    z0=st.floats(-204, 204),
    charge=st.sampled_from([-1, 1]),
)
def test_a_track_comes_back_within_half_a_step(pt, eta, phi, d0, z0, charge):
    back = decode(*encoded(pt=pt, eta=eta, phi=phi, d0=d0, z0=z0, charge=charge))
    assert back["charge"] == charge
    assert abs(1 / back["pt"] - 1 / pt) < 1.61e-5
    assert abs(back["eta"] - eta) < 1.23e-4
    assert abs(math.remainder(back["phi"][0] - phi, 2 * math.pi)) < 1.92e-4
    assert abs(back["d0"] - d0) < 0.0196
    assert abs(back["z0"] - z0) < 0.05


@pytest.mark.parametrize("shape", [(0,), (2, 3), (100_000,)])
def test_tracks_keep_their_shape_and_order(shape):
    steps = np.arange(math.prod(shape)).reshape(shape) % 4001
    words, links = encoded(d0=(steps + 0.5) * 10 / 256)
    assert (words.shape, words.dtype, links.shape) == ((*shape, 3), np.uint32, shape)
    np.testing.assert_array_equal(codes(words, "d0"), steps)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"pt": [3, 0]}, "pt must be finite and positive .* is 0 for track 1"),
        ({"z0": np.nan}, "z0 must be finite .* is nan for track 0"),
        ({"sector": 9}, "sector must be from 0 to 8"),
    ],
)
def test_a_value_without_a_code_is_refused(changes, reason):
    with pytest.raises(L1gnnError, match=reason):
        encoded(**changes)


def test_missing_and_uneven_columns_are_named():
    with pytest.raises(L1gnnError, match="needs eta, phi, d0, z0, charge"):
        encode({"pt": np.ones(2)})
    with pytest.raises(L1gnnError, match="different numbers of pt and z0"):
        encode(dict.fromkeys(PLAIN, np.ones(2)) | {"z0": np.ones(3)})
