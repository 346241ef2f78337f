"""A comparison as a user writes it. mypy checks this file, and each installed package runs it."""

from typing import assert_type

import fabricast

result: fabricast.Result = fabricast.compare(
    {"cluster": {"gpu": "h100", "gpus": 64}}, model="llama-3.1-8b", fabrics=["infiniband", "roce"], seed=2
)
assert result["verdict"]["choice"] in set(result.to_pandas()["fabric"])


def check_static_types() -> None:
    """Never called. Strict mypy reports unused ignore comments, so each ignored line is a type error."""
    fabricast.compare(gpsu=64)  # type: ignore[call-arg]
    fabricast.simulate(engine="fluid")  # type: ignore[arg-type]
    document = fabricast.compare().document
    assert_type(document["verdict"]["choice"], str)
    document["verdcit"]  # type: ignore[typeddict-item]
