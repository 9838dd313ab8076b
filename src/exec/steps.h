/* steps.h - takes an operation from its options to its written result. */
#ifndef PFW_EXEC_STEPS_H
#define PFW_EXEC_STEPS_H

#include <pfw/internal/operations.h>

#include "exec/tables.h"
#include "model/prepare.h"

/* The caller sets the first three members, and zeroes the rest. */
typedef struct {
    pfw_trace *trace;
    const pfw_filter *filter;
    pfw_table_options table; /* `begin` may change it */

    const char *main_table; /* default: the first; `begin` may set it */
    bool writes_table;      /* known once `begin` has returned */
    pfw_plan plan;          /* known from `scan` on */
    pfw_writer writer;
} pfw_op_call;

/* `state` is the operation's own. It starts as the caller made it, who also frees it. */
typedef struct {
    const pfw_table_kind *tables;
    pfw_status (*begin)(void *state, pfw_op_call *call, pfw_error *err); /* reads the options */
    pfw_status (*scan)(void *state, pfw_op_call *call, pfw_error *err);  /* with pfw_reduce */
    /* Writes text or JSON, unless a table is asked for. NULL if tables are all there is. */
    void (*report)(void *state, pfw_writer *writer);
} pfw_steps;

pfw_status pfw_run_steps(const pfw_steps *steps, void *state, pfw_op_call *call,
                         const pfw_output *output, pfw_error *err);

#endif
