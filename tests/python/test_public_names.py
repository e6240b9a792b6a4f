"""What is public can never be taken back, so nothing becomes so by accident."""

import inspect

import pytest

import shardboost as sb
import shardboost.lightgbm as lgb
import shardboost.xgboost as xgb

MEMBERS = {
    sb.Dataset: "subset",
    sb.Model: "classes export feature_importance feature_names from_json params predict rounds save to_json "
    "to_lightgbm to_xgboost",
    sb.Pool: "close evaluate status",
    sb.Part: "group subset",
}


@pytest.mark.parametrize("package", [sb, lgb, xgb])
def test_a_package_shows_only_what_it_lists(package):
    shown = {name for name, value in vars(package).items() if name[0] != "_" and not inspect.ismodule(value)}
    assert shown <= set(package.__all__) and all(hasattr(package, name) for name in package.__all__)


@pytest.mark.parametrize(
    "module",
    [lgb.basic, lgb.callback, lgb.engine, lgb.plotting, lgb.sklearn]
    + [xgb.callback, xgb.config, xgb.core, xgb.plotting, xgb.sklearn, xgb.training],
)
def test_a_public_module_defines_only_what_it_lists(module):
    own = {
        name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
    }
    assert {name for name in own if name[0] != "_"} <= set(module.__all__)


@pytest.mark.parametrize("kind", MEMBERS)
def test_a_class_has_only_its_documented_members(kind):
    assert [name for name in dir(kind) if name[0] != "_"] == MEMBERS[kind].split()
