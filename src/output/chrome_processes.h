/*
 * chrome_processes.h - gives each process of a Chrome file a pid of its own, and a name.
 *
 * Viewers go by pid alone. So workers put a *tag* before each record, which says whose it is, and
 * the thread that writes takes it off again. The first process with a pid keeps it. Any other gets
 * the next free one from PFW_FIRST_SPARE_PID, so no pass is needed to find the clashes.
 */
#ifndef PFW_OUTPUT_CHROME_PROCESSES_H
#define PFW_OUTPUT_CHROME_PROCESSES_H

#include "base/map.h"
#include "chunk/value.h"

enum { PFW_FIRST_SPARE_PID = 10000000 }; /* above any that Linux gives, and that of chains */

typedef enum {
    PFW_TAG_EVENT = 'e',
    PFW_TAG_HOSTLESS_EVENT = 'h', /* its record names no host */
    PFW_TAG_PROCESS_NAME = 'n',
    PFW_TAG_RANK = 'r',
    PFW_TAG_METADATA = 'm'
} pfw_tag_kind;

/* Any may be missing. The host is as pfw_bind_process_host gives it. */
typedef struct {
    pfw_value host, pid, rank, program;
} pfw_process_tag;

/* A tag has no newline. */
void pfw_put_tag(pfw_tag_kind kind, const pfw_process_tag *tag, pfw_buf *out);
pfw_text pfw_without_tag(pfw_text line);

/* Appends a record with another pid, which is JSON. members is working memory. */
void pfw_put_with_pid(pfw_text record, pfw_text pid, pfw_buf *members, pfw_buf *out);

/* What is written besides the records themselves. Each includes those before it. */
typedef enum {
    PFW_ADD_NOTHING,
    PFW_ADD_NAMES,
    PFW_ADD_FACTS,  /* ranks and hosts, under the new pids */
    PFW_ADD_ORIGINS /* and the files of records with no host, as in any copy */
} pfw_additions;

/* Starts zeroed, with the first three members set. */
typedef struct {
    void (*write)(void *state, pfw_text record);
    void *state;
    pfw_additions additions;

    pfw_map processes; /* by origin, pid and rank */
    pfw_map latest;    /* by origin and pid */
    pfw_map pids;      /* that are taken */
    uint64_t spares;
    struct pfw_chrome_process *last; /* that of last_tag */
    pfw_buf order, last_tag, record, members;
    bool failed; /* for memory */
} pfw_chrome_processes;

/* Writes a record. One without a tag stays as it is. */
void pfw_chrome_write(pfw_chrome_processes *processes, pfw_text line);

/* Writes the names of the processes that have none yet, if more than the pid is known. */
void pfw_chrome_write_names(pfw_chrome_processes *processes);
void pfw_chrome_processes_free(pfw_chrome_processes *processes);

#endif
