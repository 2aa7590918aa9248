"""Plays a small run again and again, each time in a new folder with a new peer."""

import contextlib
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest


class Trials:
    """new_run(place, act) is a context manager. The run that it gives has describe()."""

    def __init__(self, new_run, scratch, count, seed):
        self._new_run, self._scratch, self._count = new_run, scratch, count
        self._seed = seed

    @contextlib.contextmanager
    def small_run(self, act):
        with (
            tempfile.TemporaryDirectory(dir=self._scratch) as place,
            self._new_run(Path(place), act) as run,
        ):
            try:
                yield run
            except AssertionError as error:
                error.story = run.describe()
                raise

    def try_each(self, act, faults, trial, most=None, at_once=1):
        """Calls trial(run, fault), which returns what to count, for all faults or `most` of them.

        Fails at the end, so that one report names every fault that smm did not survive.
        """
        assert faults
        # Each fault draws its own lot, so the choice holds when the list varies a little.
        faults = sorted(faults, key=lambda fault: random.Random(f"{self._seed} {fault}").random())
        failures = {}

        def attempt(fault):
            try:
                with self.small_run(act) as run:
                    return trial(run, fault)
            except AssertionError as error:
                failures[fault] = error
                return {"failed": 1}

        fired = 0
        with ThreadPoolExecutor(at_once) as pool:
            for counts in pool.map(attempt, faults[:most]):
                fired += counts.pop("fired", True)
                for what, number in {"points tried": 1, **counts}.items():
                    self._count(what, int(number))
        for fault, error in list(failures.items())[:2]:
            print(f"==== {fault}", getattr(error, "story", ""), sep="\n")
        if failures:
            lines = [f"{fault}: {error}" for fault, error in failures.items()]
            pytest.fail("\n".join(lines), pytrace=False)
        tried = len(faults[:most])
        assert tried < 4 or 2 * fired >= tried, "most of the calls to be hit were never made"
