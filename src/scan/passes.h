/*
 * passes.h - extra passes for facts that a scan needs before it has met them. Private to src/scan.
 *
 * Each is made at most once, by the first worker that asks. It reads the files directly, with no
 * scheduler and no consumer.
 */
#ifndef PFW_SCAN_PASSES_H
#define PFW_SCAN_PASSES_H

#include "scan/file_scan.h"

pfw_status pfw_whole_file(pfw_file_scan *scan, pfw_worker *worker, pfw_context **out,
                          pfw_error *err);

/* The facts of all the trace's inputs. */
typedef struct {
    pfw_lazy_context lazy;
    pfw_error failure; /* is final, since a team cannot repeat the pass */
} pfw_set_context;

pfw_status pfw_whole_set(const pfw_pass *pass, pfw_set_context *set, pfw_context **out,
                         pfw_error *err);

/* Ends a rank's pass: if another rank needs the set's context, this one adds its files to it. */
pfw_status pfw_serve_set(const pfw_pass *pass, pfw_set_context *set, pfw_error *err);

#endif
