"""Runs `sextant-mpi` on this machine alone."""

import functools
import shutil
import subprocess

import pytest

from harness import PROGRAM, Sextant

MPI_PROGRAM = PROGRAM.with_name("sextant-mpi")

# Ranks talk through shared memory, and mpirun through loopback. It starts nothing on any other machine.
LOCAL_ONLY = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_disable_ipv6_family": "1",
    "PMIX_MCA_ptl_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_ras": "^slurm",
    "HWLOC_COMPONENTS": "-gl",
}
# As root too, and with no wait of a second after a status other than 0.
ANYWHERE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # A rank waits only briefly for mpirun to note its end. A starved mpirun would then call that improper.
    "OMPI_MCA_orte_allowed_exit_without_sync": "1",
}
LAUNCHER = ["mpirun", "--quiet", "--oversubscribe", "--bind-to", "none"]


@functools.cache
def private_network():
    """mpirun listens on every interface whatever it is told. So it gets none but loopback."""
    command = ["unshare", "--map-current-user", "--keep-caps", "--net"]
    command += ["sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "sh"]
    allowed = (
        shutil.which("unshare") and subprocess.run([*command, "true"], capture_output=True).returncode == 0
    )
    return command if allowed else None


class Job:
    """Judges a run as the `sextant` fixture does, and shares that one's cache."""

    def __init__(self, sextant, scratch):
        if not shutil.which("mpirun"):
            pytest.skip("Open MPI is not installed")
        if not private_network():
            pytest.skip("mpirun cannot be kept to loopback: `unshare --net` is not allowed here")
        if not MPI_PROGRAM.is_file():
            pytest.fail(f"{MPI_PROGRAM} does not exist: run make, with libopenmpi-dev installed")
        self._runner = Sextant(sextant.cache)
        self._runner.path, *self._launcher = *private_network(), *LAUNCHER
        self._runner.env |= {**LOCAL_ONLY, **ANYWHERE, "OMPI_MCA_orte_tmpdir_base": str(scratch)}
        # With epoll, mpirun sometimes adds a warning of its own when a job ends with a status.
        self._runner.env["EVENT_NOEPOLL"] = "1"

    def __call__(self, ranks, *arguments, **options):
        return self._runner(*self._launcher, "-n", ranks, MPI_PROGRAM, *arguments, **options)

    def each(self, *ranks, **options):
        """Each rank is (its folder, its arguments), and optionally a command to put before it."""
        words = []
        for folder, arguments, *before in ranks:
            words += [":", "-n", 1, "--wdir", folder, *(before[0] if before else ()), MPI_PROGRAM, *arguments]
        return self._runner(*self._launcher, *words[1:], **options)
