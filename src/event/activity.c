#include "event/activity.h"

#include "event/calls.h"
#include "event/words.h"

/* DFTracer's categories for CUDA, then for HIP, which are rocprofiler's, and then Kineto's. */
#define KERNELS "CUDA_KERNEL CUDA_GRAPH KERNEL_DISPATCH kernel Kernel"
#define DEVICE_MEMORY                                                                              \
    "CUDA_MEMCPY CUDA_MEMCPY_P2P CUDA_MEMSET MEMORY_COPY gpu_memcpy gpu_memset Memcpy Memset"

#define COLLECTIVE_LIBRARIES "nccl rccl gloo c10d"
/* These mean a collective anywhere; the next only in communication, since tensors have them too. */
#define COLLECTIVES                                                                                \
    "barrier allreduce all_reduce allgather all_gather alltoall all_to_all reducescatter "         \
    "reduce_scatter bcast"
#define COLLECTIVES_IN_CONTEXT "broadcast reduce gather scatter"

static bool starts_with_any(pfw_text text, const char *prefixes)
{
    for (size_t size; (size = strcspn(prefixes, " ")); prefixes += size + (prefixes[size] == ' '))
        if (text.size >= size && memcmp(text.data, prefixes, size) == 0)
            return true;
    return false;
}

bool pfw_runs_on_device(pfw_text cat, pfw_text name)
{
    (void)name;
    return pfw_text_among(cat, KERNELS " " DEVICE_MEMORY);
}

pfw_layer_kind pfw_layer_of(pfw_text cat, pfw_text name)
{
    if (pfw_text_among(cat, "POSIX sys"))
        return PFW_IN_POSIX;
    if (pfw_text_is(cat, "STDIO"))
        return PFW_IN_STDIO;
    if (pfw_text_is(cat, "dftracer"))
        return PFW_IN_NO_LAYER;
    if ((pfw_text_starts(cat, "h5") && cat.size <= 3) || pfw_text_is(cat, "HDF5"))
        return PFW_IN_HDF5;
    if (pfw_text_among(cat, "MPIIO MPI-IO MPI_IO") || pfw_text_starts(name, "MPI_File_"))
        return PFW_IN_MPIIO;
    if (pfw_text_among(cat, "MPI collective p2p rma") || pfw_text_starts(name, "MPI_"))
        return PFW_IN_MPI;
    if (pfw_runs_on_device(cat, name) ||
        starts_with_any(cat, "CUDA_ cuda_ gpu_ HIP_ HSA_ RCCL_ KFD_") ||
        pfw_text_among(cat, "CUDA HIP SCRATCH_MEMORY PAGE_MIGRATION"))
        return PFW_IN_GPU;
    return PFW_IN_APPLICATION;
}

/* ---- MPI ---- */

static bool is_mpi_bookkeeping(const pfw_words *name)
{
    return pfw_words_have(name, "mpi_op mpi_status mpi_buffer mpi_request reduce_local init free "
                                "attr name info errhandler keyval group query thread cancelled");
}

static bool is_mpi_collective(pfw_text cat, const pfw_words *name)
{
    pfw_text call = {name->text, name->size};
    size_t skipped = pfw_text_starts(call, "_mpi_") ? strlen("_mpi_") : 1;
    skipped += skipped < call.size && call.data[skipped] == 'i'; /* the nonblocking form */
    call = (pfw_text){call.data + skipped, call.size - skipped};
    return !is_mpi_bookkeeping(name) &&
           (pfw_text_is(cat, "collective") ||
            starts_with_any(call, "barrier bcast allreduce allgather alltoall reduce gather "
                                  "scatter scan exscan neighbor_ win_fence"));
}

static bool mpi_communicates(pfw_text cat, const pfw_words *name)
{
    return is_mpi_collective(cat, name) ||
           (!is_mpi_bookkeeping(name) &&
            (pfw_text_among(cat, "p2p rma") || pfw_words_are(name, "mpi_get") ||
             pfw_words_have(name, "send bsend rsend ssend isend ibsend irsend issend recv irecv "
                                  "mrecv imrecv sendrecv isendrecv probe iprobe mprobe improbe "
                                  "wait waitall waitany waitsome mpi_test testall testany testsome "
                                  "start startall put rput rget accumulate raccumulate "
                                  "fetch_and_op compare_and_swap win_lock win_unlock win_flush "
                                  "win_post win_complete win_sync")));
}

/* ---- The application's own spans ---- */

typedef struct {
    pfw_words cat, name;
} span_words;

static bool either_has(const span_words *w, const char *choices)
{
    return pfw_words_have(&w->cat, choices) || pfw_words_have(&w->name, choices);
}

/* pydftracer calls the wait for a loop's next item X.iter, and its body X.block or X.yield. */
static bool waits_for_input(const span_words *w, pfw_text name)
{
    if (pfw_text_ends(name, ".iter"))
        return true;
    if (pfw_text_ends(name, ".block") || pfw_text_ends(name, ".yield"))
        return false;
    return (pfw_words_have(&w->name, "next fetch") && either_has(w, "loader dataloader batch")) ||
           pfw_words_have(&w->name, "iterator_get_next") ||
           (either_has(w, "wait waiting") &&
            either_has(w, "io input data batch loader dataloader"));
}

static bool waits_for_child(const span_words *w)
{
    return pfw_words_are(&w->name, "wait join system os_system") ||
           pfw_words_have(&w->name, "waitpid") ||
           (pfw_words_have(&w->name, "wait join") &&
            either_has(w, "child children process subprocess popen thread threads threading "
                          "pthread worker workers pool"));
}

static bool communicates(const span_words *w)
{
    return pfw_words_have(&w->cat, "comm") || pfw_words_are(&w->name, "comm") ||
           either_has(w, COLLECTIVE_LIBRARIES " " COLLECTIVES
                                              " comms communication communicate halo_exchange");
}

/* A bare "step" or "train" is none: such a span often holds the wait for its input too. */
static bool computes(const span_words *w)
{
    bool passes_on = pfw_words_have(&w->name, "event message request packet"); /* as a verb */
    return either_has(w, "compute computation backward backprop") ||
           (either_has(w, "forward") && !passes_on) || pfw_words_are(&w->cat, "cpu_op operator") ||
           (either_has(w, "optimizer optim") && pfw_words_have(&w->name, "step zero_grad"));
}

static pfw_activity application_activity(const span_words *w, pfw_text name)
{
    if (waits_for_input(w, name))
        return PFW_ACTIVITY_INPUT_WAIT;
    if (communicates(w))
        return PFW_ACTIVITY_COMMUNICATION;
    if (computes(w))
        return PFW_ACTIVITY_COMPUTE;
    if (waits_for_child(w))
        return PFW_ACTIVITY_CHILD_WAIT;
    return pfw_words_have(&w->cat, "io") ||
                   pfw_words_have(&w->name, "io_read io_write io_open io_close")
               ? PFW_ACTIVITY_IO
               : PFW_ACTIVITY_NONE;
}

pfw_activity pfw_activity_of(pfw_text cat, pfw_text name)
{
    if (pfw_call_action_of(cat, name) != PFW_DOES_NO_IO)
        return PFW_ACTIVITY_IO;
    span_words w;
    pfw_split_words(cat, &w.cat);
    pfw_split_words(name, &w.name);
    switch (pfw_layer_of(cat, name)) {
    case PFW_IN_POSIX:
    case PFW_IN_STDIO:
        return pfw_text_among(name, PFW_CHILD_WAITS) ? PFW_ACTIVITY_CHILD_WAIT : PFW_ACTIVITY_NONE;
    case PFW_IN_MPI:
        return mpi_communicates(cat, &w.name) ? PFW_ACTIVITY_COMMUNICATION : PFW_ACTIVITY_NONE;
    case PFW_IN_GPU: /* the host's calls only start work, or wait for it */
        if (!pfw_text_among(cat, KERNELS))
            return PFW_ACTIVITY_NONE;
        return pfw_words_have(&w.name, "nccl rccl") ? PFW_ACTIVITY_COMMUNICATION
                                                    : PFW_ACTIVITY_COMPUTE;
    case PFW_IN_APPLICATION:
        return application_activity(&w, name);
    default:
        return PFW_ACTIVITY_NONE;
    }
}

bool pfw_is_collective(pfw_text cat, pfw_text name)
{
    pfw_words words;
    pfw_split_words(name, &words);
    switch (pfw_layer_of(cat, name)) {
    case PFW_IN_MPIIO:
        return pfw_words_have(&words, "all ordered open close sync preallocate seek_shared "
                                      "set_view set_size set_info set_atomicity");
    case PFW_IN_MPI:
        return is_mpi_collective(cat, &words);
    default:
        return pfw_activity_of(cat, name) == PFW_ACTIVITY_COMMUNICATION &&
               pfw_words_have(&words, COLLECTIVES " " COLLECTIVES_IN_CONTEXT);
    }
}

/* ---- Fields ---- */

static const char *layer_name(pfw_text cat, pfw_text name)
{
    static const char *const names[] = {NULL,    "posix", "stdio", "hdf5",
                                        "mpiio", "mpi",   "gpu",   "application"};
    return names[pfw_layer_of(cat, name)];
}

static const char *activity_name(pfw_text cat, pfw_text name)
{
    static const char *const names[] = {NULL,         "io",        "compute", "communication",
                                        "input_wait", "child_wait"};
    return names[pfw_activity_of(cat, name)];
}

static pfw_binding bind_for_spans(pfw_chunk *chunk, const pfw_shape *shape, pfw_labeller label)
{
    char phase = pfw_shape_phase(chunk, shape);
    if (phase == 'M' || (phase == 'C' && !pfw_find_call_count(chunk, shape)))
        return pfw_bind_constant(PFW_NO_VALUE);
    return pfw_bind_label(chunk, shape, label);
}

pfw_binding pfw_bind_layer(pfw_events *events, const pfw_shape *shape)
{
    return bind_for_spans(events->chunk, shape, layer_name);
}

pfw_binding pfw_bind_activity(pfw_events *events, const pfw_shape *shape)
{
    return bind_for_spans(events->chunk, shape, activity_name);
}
