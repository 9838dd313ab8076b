#!/bin/sh
# Runs mpirun on this machine alone, for the tests and the benchmark.
#
#   mpirun-here.sh MPIRUN_ARGUMENT...
#
# A launcher listens on every interface whatever it is told, so the job gets a network namespace
# that has only loopback. The ranks talk through shared memory. Other MPIs ignore the variables.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm
export OMPI_MCA_btl_vader_single_copy_mechanism=none HWLOC_COMPONENTS=-gl,-opencl,-pci
# Jobs that start and end together would race to make and remove a common folder.
export OMPI_MCA_orte_top_session_dir="${TMPDIR:-/tmp}/ompi.$$"
# No banner and no pause when a rank exits with a failure.
export OMPI_MCA_orte_execute_quiet=1
export OMPI_MCA_odls_base_sigkill_timeout="${OMPI_MCA_odls_base_sigkill_timeout:-0}"
# shellcheck disable=SC2016 # for the inner shell
exec unshare --map-root-user --net sh -c \
    'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec mpirun "$@"' mpirun "$@"
