"""Write a made-up study of 300 patients into a folder, for docs/tutorial-cohort.md.

    python docs/examples/cohort.py FOLDER

Relapse depends on crp, gene_3 and gene_7 alone. The scan is noise, and one clinical column is a leak.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
random = np.random.default_rng(0)
patients = pd.Index([f"P-{number:03}" for number in range(300)], name="patient")


def assay(names):
    return pd.DataFrame(random.normal(size=(300, len(names))).round(2), patients, names)


blood = assay(["crp", "hb", "ldl", "albumin", "ferritin"])
rna = assay([f"gene_{number}" for number in range(30)])
scan = assay([f"texture_{number}" for number in range(10)])
risk = 2 * blood["crp"] + 1.8 * rna["gene_3"] - 1.5 * rna["gene_7"] - 1
relapsed = risk + random.logistic(size=300) > 0

clinic = {
    "hospital": random.choice(["Bern", "Bonn", "Graz", "Lyon", "Oslo", "Rome"], 300),
    "age": random.integers(35, 85, 300),
    "months_to_relapse": np.where(relapsed, random.uniform(2, 36, 300).round(1), np.nan),
    "relapse": np.where(relapsed, "yes", "no"),
}
pd.DataFrame(clinic, patients).to_csv(folder / "clinic.csv")
rna.index = rna.index.str.replace("-", ".")  # as R spells them
for name, table, rows in (("blood", blood, 270), ("rna", rna, 225), ("scan", scan, 180)):
    table.sample(rows, random_state=random).to_csv(folder / f"{name}.csv")
