"""The files that the manual's examples name, made from the built-in sets."""

import gzip
import json

import numpy as np
import pandas as pd

from distpml import load_dataset


def write_tagged(folder):
    data = load_dataset("demo:labels")
    names, pixels = np.array(data.outputs), pd.DataFrame(data.X).add_prefix("pixel_")
    tags, checked = (["; ".join(names[row > 0]) for row in labels] for labels in (data.y, data.truth))
    photos = pixels.assign(photo=[f"IMG_{row}" for row in pixels.index], tags=tags)
    photos[:300].to_csv(folder / "photos.csv", index=False)
    photos[300:].to_csv(folder / "later_photos.csv", index=False)
    photos[300:].drop(columns="tags").to_csv(folder / "new_photos.csv", index=False)
    photos.assign(checked_tags=checked).to_csv(folder / "audited.csv", index=False)
    photos.rename(columns={"photo": "post"}).to_csv(folder / "posts.csv", index=False)
    clips = pixels.rename_axis("clip")
    clips.iloc[:600, :32].to_csv(folder / "audio.csv")
    clips.iloc[100:, 32:].reset_index().to_parquet(folder / "text.parquet")
    pd.DataFrame(data.y, clips.index, names).add_prefix("tag_").to_csv(folder / "labels.csv")


def write_tickets(folder):
    data = load_dataset("demo:text")
    tags = ["; ".join(np.array(data.outputs)[row > 0]) for row in data.y]
    tickets = pd.DataFrame({"body": data.facts.texts["message"], "tags": tags})
    tickets[:300].to_csv(folder / "tickets.csv", index=False)
    tickets[300:].drop(columns="tags").to_csv(folder / "new_tickets.csv", index=False)


def write_study(folder):
    data = load_dataset("demo:views")
    patients = pd.Index([f"P{row:03}" for row in range(len(data.y))], name="patient")
    blood = pd.DataFrame(data.X[:, :3], patients, ["hb", "hdl", "ldl"])
    scan = pd.DataFrame(data.X[:, 20:], patients).add_prefix("mri_")
    relapse = pd.Series(np.where(data.y, "yes", "no"), patients, name="relapse")
    for name, table in {"blood": blood, "scan": scan, "outcome": relapse}.items():
        table.dropna().to_csv(folder / f"{name}.csv")
    random = np.random.default_rng(0)
    sexes = random.choice(["f", "m"], len(patients))
    pd.DataFrame({"age": random.integers(40, 80, len(patients)), "sex": sexes}, patients).to_csv(
        folder / "clinic.csv"
    )
    event, left = random.exponential(20 + 60 * data.y), random.uniform(6, 72, len(patients))
    followed = {"months": np.ceil(np.minimum(event, left)), "status": np.where(event < left, "dead", "alive")}
    pd.DataFrame(followed, patients).to_csv(folder / "followup.csv")
    blood.join(scan).assign(outcome=relapse).to_excel(folder / "patients.xlsx", index=False)
    both = blood.add_prefix("b_").join(scan.add_prefix("s_"))
    both.join(relapse).to_csv(folder / "patients.csv", index=False)


def write_exports(folder):
    tasks = []
    for row, (body, tags) in pd.read_csv(folder / "tickets.csv").dropna().iterrows():
        ticked = {"from_name": "topic", "type": "choices", "value": {"choices": tags.split("; ")}}
        answer = {"completed_by": 1, "result": [ticked]}
        tasks.append({"id": row, "data": {"text": body}, "annotations": [answer]})
    (folder / "project-7.json").write_text(json.dumps(tasks))

    patients = pd.read_csv(folder / "patients.csv").rename_axis("record_id")
    patients.to_csv(folder / "study_DATA.csv")

    samples = patients.dropna().rename(index="GSM{}".format)
    tissue = samples.pop("relapse").map({"yes": "tissue: tumour", "no": "tissue: normal"})
    lines = {"!Sample_geo_accession": samples.index, "!Sample_characteristics_ch1": tissue}
    with gzip.open(folder / "GSE1234_series_matrix.txt.gz", "wt") as file:
        file.write('!Series_title\t"A made-up study"\n')
        file.writelines("\t".join([name, *cells]) + "\n" for name, cells in lines.items())
        file.write("!series_matrix_table_begin\n")
        samples.T.to_csv(file, sep="\t", index_label="ID_REF")
        file.write("!series_matrix_table_end\n")


def link_public_sets(folder, data_folder):
    for path in [*data_folder.glob("multilabel/mulan/*"), data_folder / "multiview/MSRC_v1.mat"]:
        (folder / path.name).symlink_to(path)
    (folder / "3sources").symlink_to(data_folder / "multiview/3sources_original")
