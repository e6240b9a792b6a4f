import json
from pathlib import Path

from samples import script

WORK = """
    import json, pytest
    from samples import *

    def own(values):
        return np.split(values, [0, 130][: sb.ranks() - 1])[sb.rank()]  # rank 0 has no rows

    x, y = classes(3)
    x[:, 3], names = np.arange(400) // 50, np.array(["a", "b", "c"])[y]
    params = FAST | {"objective": "multiclass", "subsample": 0.8, "device": "cpu"}
    folds = [(slice(0, 200), slice(220, None)), (slice(100, None), slice(0, 90))]
    whole = sb.Dataset(x, names, categorical=[3])
    local = sb.Dataset(own(x), own(names), categorical=[3], local_rows=True)
    found = {}
    for name, data in (("whole", whole), ("local", local)):
        with sb.Pool(data, folds, params=params) as pool:
            with pytest.raises(Exception, match="division|another rank"):
                pool.evaluate({}, callbacks=[lambda _: 1 / (sb.ranks() - 1 - sb.rank())])
            scores = [each.score for each in pool.evaluate([{}, {"max_bin": 300}])]
        sweep = sb.sweep({"eta": [0.1, 0.2, 0.3]}, data, params, 2)
        found[name] = [
            sb.train(params, data).to_json(),
            sb.cv(params, data, 3, train_metrics=True).history[-1][0].folds.tolist(),
            scores,
            [each.score for each in sweep.trials],
            sweep.model.to_json(),
            sb.select(params, data, 2, step=2).sizes,
        ]
    squared = lambda margins, part: (margins - part.label, np.ones(len(margins)))
    for name, data in (("whole", sb.Dataset(x, y)), ("local", sb.Dataset(own(x), own(y), local_rows=True))):
        found[name].append(sb.cv(FAST, data, folds, objective=squared, device="cpu").score)
    Path(f"{sb.rank()}-of-{sb.ranks()}.json").write_text(json.dumps(found))

    if sb.ranks() > 1:
        with pytest.raises(sb.InputError, match="rank 1 has other features"):
            sb.train(params, sb.Dataset(x + sb.rank(), y))
        with pytest.raises(sb.InputError, match="rank 1 has other parameters"):
            sb.train(params, whole, seed=sb.rank())
        with pytest.raises(sb.InputError, match="rank 2: row 0: the label is missing"):
            holed = np.where(np.arange(400) == 130, np.nan, y)
            sb.train(params, sb.Dataset(own(x), own(holed), local_rows=True))
"""


def test_every_rank_gets_what_one_process_does():
    script(WORK)
    script(WORK, ranks=3)
    alone = json.loads(Path("0-of-1.json").read_text())
    assert alone["local"] == alone["whole"]
    for rank in range(3):
        assert json.loads(Path(f"{rank}-of-3.json").read_text()) == alone


def test_an_uncaught_exception_on_one_rank_ends_the_job():
    source = """
        from samples import *
        if sb.rank() == 1:
            raise KeyError("only here")
        model_of(*regression())
    """
    assert "only here" in script(source, ranks=2, status=1).stderr
