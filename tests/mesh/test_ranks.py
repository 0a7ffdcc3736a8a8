"""Functions on real MPI ranks. A job is slow to start, so ranks.py has many checks in one."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import treadle
from mpi import environment, mpirun, needs_mpi


@needs_mpi
@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_four_ranks_work_together(place):
    job = mpirun(4, sys.executable, Path(__file__).with_name("ranks.py"), place)
    assert job.returncode == 0, job.stderr
    assert job.stdout.count("distributed_arrays_stay_in_their_blocks") == 4


@needs_mpi
def test_a_rank_that_dies_outside_a_call_ends_the_job():
    script = "import treadle; 1 / treadle.rank(); treadle.jit(lambda: 1, mesh=2)()"
    job = mpirun(2, sys.executable, "-c", script)
    assert job.returncode != 0
    assert "ZeroDivisionError" in job.stderr


@needs_mpi
def test_another_mpis_launcher_is_named_as_the_cause():
    command = [sys.executable, "-c", "import treadle; treadle.rank()"]
    alone = environment() | {"OMPI_COMM_WORLD_SIZE": "2"}
    job = subprocess.run(command, env=alone, capture_output=True, text=True, check=False)
    assert "use the mpirun of the MPI that Treadle was built with" in job.stderr


def test_a_mesh_of_one_needs_no_launcher():
    u = treadle.distributed((3, 4), np.arange(4), mesh=1, dtype=np.int32)
    result = treadle.jit(lambda u: u + 1, mesh="1x1")(u)
    np.testing.assert_array_equal(result, np.tile(np.int32([1, 2, 3, 4]), (3, 1)), strict=True)


def test_a_larger_mesh_says_how_to_start_it():
    compiled = treadle.jit(mesh=(2, 2))(lambda x: x + 1)
    assert "2 blocks of 20" in compiled.explain(np.ones((40, 40)))
    with pytest.raises(ValueError, match="mpirun -n 4"):
        compiled(np.ones(4))


def test_only_functions_on_a_mesh_take_distributed_arrays():
    u = treadle.distributed(5, mesh=1)
    for function in (treadle.jit(lambda u: u.sum()), treadle.simulate(lambda u: u.sum(), mesh=1)):
        with pytest.raises(TypeError, match=r"jit\(mesh=...\)"):
            function(u)
    with pytest.raises(TypeError, match=r"\.numpy\(\)"):
        np.asarray(u)


@pytest.mark.parametrize("mesh", ["", "2x", "0x2", "2x2x2", "-1", "two", "300x300"])
def test_what_is_no_mesh_is_refused(mesh):
    with pytest.raises(ValueError, match="mesh"):
        treadle.jit(lambda x: x, mesh=mesh)
