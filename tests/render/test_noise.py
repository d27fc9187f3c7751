import numpy as np
import pytest

from blockfactory.render.encode import ClipEncoder, encode_clip
from blockfactory.render.noise import add_noise
from blockfactory.render.video.packing import packed

GREY = np.full((240, 322, 3), 128, np.uint8)


def noise(deviation, seed):
    return add_noise(GREY, deviation, seed).astype(float) - GREY


@pytest.mark.parametrize("deviation", [0.005, 0.03, 0.12])
def test_noise_is_normal_with_its_deviation(deviation):
    values = noise(deviation, 1)
    assert values.var() == pytest.approx((255 * deviation) ** 2 + 1 / 12, rel=0.03)  # and that of rounding
    assert abs(values.mean()) < 0.02 * values.std()
    assert (values**4).mean() / values.var() ** 2 == pytest.approx(3, abs=0.15)


def test_no_shift_makes_noise_like_itself_or_the_next_frames():
    first, second = (np.fft.rfftn(noise(0.05, seed) / (255 * 0.05)) for seed in (7, 8))
    itself, other = (
        np.fft.irfftn(first * each.conj(), GREY.shape, (0, 1, 2)) / GREY.size for each in (first, second)
    )
    assert itself.flat[0] == pytest.approx(1, abs=0.03)
    assert np.abs(itself.flat[1:]).max() < 0.05 and np.abs(other).max() < 0.05


def test_runs_of_noise_hardly_ever_repeat():
    runs = np.concatenate([noise(0.05, seed)[:, :320].reshape(-1, 48) for seed in range(4)])
    assert len(np.unique(runs, axis=0)) > 0.998 * len(runs)


def test_noise_stops_at_black_and_white():
    assert add_noise(GREY * 0, 0.05, 1).max() < 60 and add_noise(GREY * 0 + 255, 0.05, 1).min() > 195


def test_an_encoder_adds_the_same_noise():
    pictures = np.random.default_rng(0).integers(0, 256, (20, 34, 50, 3), np.uint8)
    encoder = ClipEncoder(50, 34, 20, "h264")
    for seed, picture in enumerate(pictures):
        encoder.add_packed(np.pad(packed(picture), ((0, 2), (0, 78))), 0.04, seed)
    expected = encode_clip(
        (add_noise(each, 0.04, seed) for seed, each in enumerate(pictures)), 50, 34, 20, "h264"
    )
    clip = encoder.finish()
    assert clip.mp4 == expected.mp4 and np.array_equal(clip.histogram, expected.histogram)
