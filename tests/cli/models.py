"""Writes model files with seeded random trees, and rows that probe their every split."""

import json
from pathlib import Path

import numpy as np
from harness import run, write_csv

LEVELS = {"few": ["a", "b", "c"], "many": [f"level {code}" for code in range(70)]}
FEATURES = ["x", "few", "z", "many"]
THRESHOLDS = [0.1, -0.1, 0.5, 1 / 3, -7.0, 1e-30, 123456.789, 1e30, "inf"]


def random_tree(random, splits):
    nodes, sets = [{}], []
    for index, node in enumerate(nodes):
        node.update(left=0, feature=0, value=random.normal() / 3, missing_left=0, gain=0)
        if len(nodes) > 2 * splits or (index + 1 < len(nodes) and random.random() < 0.3):
            continue
        feature = int(random.integers(len(FEATURES)))
        node.update(left=len(nodes), feature=feature, missing_left=int(random.integers(2)), gain=10)
        node["value"] = THRESHOLDS[random.integers(len(THRESHOLDS))]
        if levels := LEVELS.get(FEATURES[feature]):
            node["value"] = len(sets)
            share = random.choice([0, 0.2, 0.5, 0.5, 1])
            sets.append(np.flatnonzero(random.random(len(levels)) < share).tolist())
        nodes += [{}, {}]
    for node in reversed(nodes):
        children = nodes[node["left"] :][:2] if node["left"] else []
        node["rows"] = sum(child["rows"] for child in children) or int(random.integers(1, 100))
        node["cover"] = node["rows"] * random.random()
    return {name: [node[name] for node in nodes] for name in nodes[0]} | {"level_sets": sets}


def write_model(objective="l2", classes=0, splits=(0, 30, 1, 12, 0, 30), change=None):
    """Writes m.json, with a round of trees for each number of splits."""
    random = np.random.default_rng(classes)
    outputs = classes if objective == "multiclass" else 1
    model = {
        "format": "shardboost",
        "format_version": 1,
        "params": {"objective": objective},
        "schema": {
            "features": list(FEATURES),
            "named_features": True,
            "label": "y",
            "label_position": -1,
            "feature_positions": [],
            "classes": [f"class {number:02}" for number in range(classes)],
            "types": [LEVELS.get(name, "number") for name in FEATURES],
        },
        "base_margins": random.normal(size=outputs).tolist(),
        "trees": [random_tree(random, count) for count in splits for _ in range(outputs)],
    }
    if change:
        change(model)
    Path("m.json").write_text(json.dumps(model))
    return model


def probing_rows(dtype, count=300):
    """Writes rows.csv, with numbers at the thresholds and one float either side. Returns its columns."""
    random = np.random.default_rng(1)
    at = np.array(THRESHOLDS[:-1], dtype)
    near = [at, np.nextafter(at, dtype(np.inf)), np.nextafter(at, dtype(-np.inf)), [0, np.nan, np.nan]]
    pools = {name: [*levels, "", "unseen"] for name, levels in LEVELS.items()}
    columns = {name: random.choice(pools.get(name, np.concatenate(near)), count) for name in FEATURES}
    write_csv("rows.csv", **columns, exposure=np.linspace(-1, 1, count))
    return columns


def predicted(output="value", more="", data="rows.csv", **how):
    text = run(f"predict --data {data} --model m.json --device cpu --output {output} {more}", **how).stdout
    return np.loadtxt(text.splitlines()[1:], delimiter=",", ndmin=2)
