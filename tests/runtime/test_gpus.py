"""Scheduling on GPUs that are only declared."""

import os
import time

import pytest
import ray

from distpml.errors import InputError
from distpml.model.recipe import Recipe
from distpml.runtime import fold_task
from distpml.runtime.embedded import embedded_node
from distpml.runtime.session import Session
from distpml.search.settings import Compute
from distpml.tuning.limits import FoldLimits


def hold_a_gpu(recipe, folds):
    started = time.time()
    time.sleep(0.5)
    return os.environ.get("CUDA_VISIBLE_DEVICES"), started, time.time()


@pytest.mark.slow
def test_folds_get_their_share_of_a_gpu_and_no_more():
    with embedded_node(4, {"num_gpus": 1}):
        try:
            session = Session(may_grow=False)
            for gpus, at_once in ((1, 1), (0.5, 2), (0.4, 2)):
                limits = FoldLimits(gpus=gpus)
                started = [
                    fold_task.submit(f"{__name__}:hold_a_gpu", Recipe(None), None, limits=limits)
                    for _ in range(4)
                ]
                fits = [fold_task.collect(each, limits).value for each in started]
                assert {device for device, _, _ in fits} == {"0"}
                assert max(sum(a <= start < b for _, a, b in fits) for _, start, _ in fits) <= at_once
                assert session.slots(limits) == at_once
            plain = FoldLimits()
            devices = [
                fold_task.collect(
                    fold_task.submit(f"{__name__}:hold_a_gpu", recipe, None, limits=plain), plain
                ).value[0]
                for recipe in (Recipe(None, gpus=0.25), Recipe(None))
            ]
            assert [device == "0" for device in devices] == [True, False]  # a recipe asks for its own
            with pytest.raises(InputError, match="Lower --fold-gpus"):
                session.require_room(FoldLimits(gpus=2))
        finally:
            ray.shutdown()


@pytest.mark.parametrize("gpus", [-1, 1.5, float("nan"), float("inf")])
def test_what_ray_cannot_grant_is_refused(gpus):
    with pytest.raises(InputError, match="whole number, or a share"):
        Compute(limits=FoldLimits(gpus=gpus))
