"""An image is known again at another size or quality, and different images are not joined."""

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from distpml.data.checks.same_images import image_links


def scene(random):
    return Image.fromarray(random.integers(0, 256, (6, 8, 3), np.uint8)).resize((320, 240))


def joined(folder, pictures, most_rows=10):
    paths = [folder / f"{row}.png" for row in range(len(pictures))]
    for picture, path in zip(pictures, paths, strict=True):
        picture.save(path)
    return pairs(paths, most_rows)


def pairs(paths, most_rows=10):
    return {(a, b) for a, b in image_links(list(map(str, paths)), (), most_rows).T.tolist() if a != b}


@pytest.mark.parametrize(("size", "quality"), [((320, 240), 30), ((128, 96), 75), ((640, 480), 90)])
def test_a_copy_of_another_size_or_quality_is_found(tmp_path, size, quality):
    random = np.random.default_rng(0)
    pictures = [scene(random) for _ in range(20)]
    assert not joined(tmp_path, pictures)
    pictures[3].resize(size).save(tmp_path / "copy.jpg", quality=quality)

    assert pairs([*(tmp_path / f"{row}.png" for row in range(20)), tmp_path / "copy.jpg"]) == {(20, 3)}


def test_images_that_are_much_alike_stay_apart(tmp_path):
    digits = [Image.fromarray((15 * digit).astype(np.uint8)) for digit in load_digits().images[:300]]
    assert not joined(tmp_path, digits)

    random = np.random.default_rng(0)
    view = 0.95 * np.asarray(scene(random))  # of a fixed camera
    shots = [(view + 0.05 * np.asarray(scene(random))).astype(np.uint8) for _ in range(8)]
    assert not joined(tmp_path, list(map(Image.fromarray, shots)))


def test_a_placeholder_and_what_cannot_be_read_join_nothing(tmp_path):
    random = np.random.default_rng(0)
    placeholder, twice = scene(random), scene(random)
    assert joined(tmp_path, [twice, twice, *[placeholder] * 4], most_rows=3) == {(1, 0)}

    (tmp_path / "broken.png").write_bytes(b"no image")
    assert not pairs(["", "", *[tmp_path / "broken.png", tmp_path / "absent.png"] * 2])
    assert pairs([tmp_path / "0.png"] * 2) == {(1, 0)}
