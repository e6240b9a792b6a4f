"""Results do not depend on the processor's vectors."""

from pathlib import Path

import pytest
from harness import CONFIGURATIONS, make_table, run


@pytest.mark.parametrize("objective", CONFIGURATIONS)
def test_the_model_is_the_same_with_narrower_vectors(objective):
    make_table("t.csv", objective, rows=3001)
    flags = f"--data t.csv --label y --objective {objective} --rounds 4 {CONFIGURATIONS[objective]}"
    models = set()
    for bits in ("128", "256", "512"):
        run(f"train {flags} --device cpu --model m.json", env={"SHARDBOOST_VECTOR_BITS": bits})
        models.add(Path("m.json").read_bytes())
    assert len(models) == 1
