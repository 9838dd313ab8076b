/* sequence.h - spans as sequences of begins and ends, in the order of time and of nesting. */
#ifndef PFW_OPS_CHAINS_SEQUENCE_H
#define PFW_OPS_CHAINS_SEQUENCE_H

#include <pfw/chains.h>

#include "base/spill.h"
#include "model/spans/spans.h"
#include "ops/chains/pattern.h"

typedef struct {
    int64_t time;
    int64_t bytes; /* a span's, at its begin; else negative */
    uint32_t thread;
    pfw_id name;
    pfw_sign sign;
} pfw_chain_step;

/* Starts zeroed, with the first five members set. */
typedef struct {
    pfw_chain_scope scope;
    bool with_args;
    /* args are members of JSON, each after a comma. */
    void (*take_step)(void *state, const pfw_chain_step *step, pfw_text args);
    pfw_status (*end_sequence)(void *state, pfw_error *err);
    void *state;

    pfw_trace *trace;
    pfw_dictionary dictionary;
    pfw_buf threads; /* of pfw_thread, by a step's number; only their ids */
    pfw_buf ends;    /* a heap of the spans that have begun */
    pfw_spill merged;
    pfw_error failure;
} pfw_sequencer;

/* Reads a prepared trace. The caller frees the sequencer even after a failure. */
pfw_status pfw_read_sequences(pfw_sequencer *sequencer, pfw_trace *trace, const pfw_plan *plan,
                              pfw_error *err);
void pfw_sequencer_free(pfw_sequencer *sequencer);

static inline const pfw_thread *pfw_step_thread(const pfw_sequencer *sequencer, size_t thread)
{
    return &PFW_ITEMS(&sequencer->threads, pfw_thread)[thread];
}

#endif
