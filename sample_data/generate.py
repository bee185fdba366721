"""Writes the sample tables and folders beside this file."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from scipy.io import wavfile
from sklearn.datasets import load_iris

SIDE = 32  # pixels
SYLLABLES = [consonant + vowel for consonant in "bdklmrst" for vowel in "aio"]
CORNERS = {"circle": 24, "square": 4, "triangle": 3}


def iris():
    data = load_iris()
    names = [name.removesuffix(" (cm)").replace(" ", "_") for name in data.feature_names]
    return pd.DataFrame(data.data, columns=names).assign(species=data.target_names[data.target])


def fraud(rng, rows=1000):
    target = (rng.permutation(rows) < 30).astype(int)
    amount = np.exp(rng.normal(3.5 + 1.5 * target, 0.8)).round(2)
    channel = rng.choice(["shop", "web", "phone"], rows, p=[0.6, 0.3, 0.1])
    return pd.DataFrame({"id": np.arange(rows), "amount": amount, "channel": channel, "target": target})


def patients(rng, people=80):
    """Each patient's scans resemble each other more than their diagnosis, so folds that split a patient leak."""
    who = np.repeat(np.arange(people), rng.randint(2, 13, people))
    ill = (rng.permutation(people) < 24).astype(int)
    marks = rng.normal(0.5 * ill[:, None], 1, (people, 3))[who] + rng.normal(0, 0.1, (len(who), 3))
    frame = pd.DataFrame(
        {"scan": [f"P{p:02}_{n:03}" for n, p in enumerate(who)], "patient_id": [f"P{p:02}" for p in who]}
    )
    frame["sex"] = rng.choice(["female", "male"], people)[who]
    frame[["area", "density", "texture"]] = marks.round(3)
    return frame.assign(target=ill[who])


def tags(rng, rows=600):
    shares = {"forest": 0.6, "water": 0.3, "road": 0.25, "farm": 0.2, "cloud": 0.1, "fire": 0.02, "mine": 0.01}
    marks = rng.random_sample((rows, len(shares))) < list(shares.values())
    names = np.array(list(shares))
    return pd.DataFrame(
        {"image": [f"img_{n:03}" for n in range(rows)], "tags": [" ".join(names[row]) for row in marks]}
    )


def prices(rng, rows=500):
    area, district = rng.gamma(6, 15, rows).round(), rng.randint(25, size=rows)
    price = (area * np.exp(rng.normal(8, 0.3, 25))[district] * np.exp(rng.normal(0, 0.2, rows))).round(-2)
    columns = {"area": area.astype(int), "district": [f"D{d:02}" for d in district], "price": price.astype(int)}
    return pd.DataFrame({"id": np.arange(rows), **columns})


def sales(rng, days=180):
    dates = pd.date_range("2024-01-01", periods=days).repeat(3)
    units = rng.poisson(20 + np.arange(len(dates)) / 30 + 8 * (dates.day_of_week >= 5))
    return pd.DataFrame(
        {"date": dates, "store": ["north", "south", "west"] * days, "weekday": dates.day_of_week, "units": units}
    )


def fields(rng, rows=400):
    """The harvest changes smoothly over the map, so neighbours are alike."""
    latitude, longitude = rng.uniform(50, 53, rows).round(3), rng.uniform(4, 7, rows).round(3)
    harvest = 6 + np.sin(2 * latitude) + np.cos(3 * longitude) + rng.normal(0, 0.2, rows)
    return pd.DataFrame({"latitude": latitude, "longitude": longitude, "harvest": harvest.round(2)})


def reviews(rng, rows=200):
    """Made-up words. Every tenth review is the one before it with one word more."""
    words = np.array([first + second for first in SYLLABLES for second in SYLLABLES])
    texts = [" ".join(rng.choice(words, 12)) for _ in range(rows)]
    labels = rng.choice(["good", "mixed", "bad"], rows, p=[0.6, 0.25, 0.15])
    for row in range(9, rows, 10):
        texts[row], labels[row] = f"{texts[row - 1]} {rng.choice(words)}", labels[row - 1]
    meta = [{"language": language} for language in rng.choice(["en", "de"], rows, p=[0.8, 0.2])]
    return pd.DataFrame({"id": np.arange(rows), "text": texts, "label": labels, "meta": meta})


def speech(rng, folder):
    """Short tones, named <digit>_<speaker>.wav."""
    folder.mkdir(exist_ok=True)
    for speaker in range(10):
        for digit in range(2):
            tone = np.sin(np.arange(200) * (0.2 + 0.3 * digit + rng.uniform(0, 0.1)))
            wavfile.write(folder / f"{digit}_speaker{speaker}.wav", 8000, (128 + 100 * tone).astype(np.uint8))


def picture(rng, path, shapes):
    """Draws each shape at a random place, and gives their boxes as YOLO does."""
    image = Image.new("L", (SIDE, SIDE))
    pen = ImageDraw.Draw(image)
    boxes = []
    for shape in shapes:
        x, y = map(int, rng.randint(8, SIDE - 8, 2))
        radius, grey = int(rng.randint(3, 8)), int(rng.randint(100, 256))
        pen.regular_polygon((x, y, radius), CORNERS[shape], fill=grey)
        boxes.append([x / SIDE, y / SIDE, 2 * radius / SIDE, 2 * radius / SIDE])
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
    return boxes


def photos(rng, folder):
    for shape in CORNERS:
        for number in range(10):
            picture(rng, folder / shape / f"{number}.png", [shape])


def scans(rng, folder):
    for patient in range(10):
        path = folder / f"patient{patient}" / "slice.png"
        picture(rng, path, ["circle"])
        Image.open(path).point(lambda grey: 255 * (grey > 0)).save(path.with_stem("slice_mask"))


def yolo(rng, folder):
    (folder / "labels").mkdir(parents=True, exist_ok=True)
    (folder / "classes.txt").write_text("".join(f"{shape}\n" for shape in CORNERS))
    for number in range(20):
        classes = rng.choice(3, rng.randint(1, 5), p=[0.6, 0.25, 0.15])
        boxes = picture(rng, folder / "images" / f"{number:02}.png", np.array(list(CORNERS))[classes])
        lines = [f"{code} {' '.join(map(str, box))}\n" for code, box in zip(classes, boxes, strict=True)]
        (folder / "labels" / f"{number:02}.txt").write_text("".join(lines))


if __name__ == "__main__":
    tables = {make.__name__: make(np.random.RandomState(0)) for make in (fraud, patients, tags, prices, sales, fields)}
    for name, table in {"iris": iris(), **tables}.items():
        table.to_csv(Path(__file__).with_name(f"{name}.csv"), index=False, lineterminator="\n")
    reviews(np.random.RandomState(0)).to_json(Path(__file__).with_name("reviews.jsonl"), orient="records", lines=True)
    for draw in (photos, scans, speech, yolo):
        draw(np.random.RandomState(0), Path(__file__).with_name(draw.__name__))
