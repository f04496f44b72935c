"""Brings what earlier releases stored into today's form. It is applied on reading, and changes no file."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr


def shard_attributes(attrs: dict[str, Any]) -> dict[str, Any]:
    """A shard without `device` has it only among its run's options, and not in its `platform`."""
    if "device" not in attrs and (device := attrs["run"]["options"].get("device", "cpu")) != "cpu":
        attrs = attrs | {"device": device, "platform": f"{attrs['platform']}, on {device}"}
    return {"device": "cpu", "kernel": "", "tolerance": 0} | attrs


def cube_attributes(attrs: dict[str, Any]) -> dict[str, Any]:
    """A cube without `lasting` counts first passages, and a table without `cells` has only its text."""
    if attrs.get("kind") == "recovery":
        attrs = {"lasting": False} | attrs
    if "tables" not in attrs:
        return attrs
    return {"answer": ""} | attrs | {"tables": [{"cells": table["rows"]} | table for table in attrs["tables"]]}


def cube_groups(cube: dict[str, "xr.Dataset"]) -> dict[str, "xr.Dataset"]:
    """A search's own seeds once shared their dimension's name with the study's."""
    if "rate_search" in cube and "seed" in cube["rate_search"].dims:
        cube = cube | {"rate_search": cube["rate_search"].rename(seed="search_seed")}
    return cube | {"": cube[""].assign_attrs(cube_attributes(cube[""].attrs))}


def with_coordinates(runs: "xr.Dataset", coordinates: Mapping[str, Any]) -> "xr.Dataset":
    """Runs that were stored before a setting existed gain its coordinate, whose values their kind supplies."""
    return runs.assign_coords({name: values for name, values in coordinates.items() if name not in runs.coords})
