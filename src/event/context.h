/*
 * context.h - the facts in a file that give meaning to its other rows.
 *
 * One thread adds a file's chunks in order, while others look facts up. A fact
 * holds from its row until the next one with the same key.
 */
#ifndef PFW_EVENT_CONTEXT_H
#define PFW_EVENT_CONTEXT_H

#include "base/bytes.h"
#include "event/role.h"
#include "event/wrapper.h"

/* What a reader of events will ask of the context. Units are always collected. */
enum {
    PFW_NEED_TIMES = 1,
    PFW_NEED_FACTS = 2,      /* hosts, ranks, commands and the paths behind hashes */
    PFW_NEED_FILE_NAMES = 4, /* those, and the result depends on the names behind fhash */
    PFW_NEED_HOST_NAMES = 8, /* hosts and ranks, and it depends on the names behind hhash */
    PFW_NEED_RECORDS = 16,   /* all facts, with the text of each hash's definition */
    PFW_NEED_PROCESSES = 32, /* hosts and ranks, but no paths, of which there may be millions */
    PFW_NEED_DIGESTS = 64,   /* the same, and which hashes are defined; see digests.h */
    PFW_NEED_JOB = 256,      /* the model of the job, which no context holds; see job.h */
    PFW_NEED_NAMES = PFW_NEED_FILE_NAMES | PFW_NEED_HOST_NAMES,
    PFW_NEED_PATHS = PFW_NEED_FACTS | PFW_NEED_FILE_NAMES | PFW_NEED_RECORDS,
    PFW_NEED_ANY_FACTS = PFW_NEED_PATHS | PFW_NEED_HOST_NAMES | PFW_NEED_PROCESSES |
        PFW_NEED_DIGESTS
};

typedef enum {
    PFW_FACT_HOST, /* these three are by hash, in the order of their roles */
    PFW_FACT_FILE,
    PFW_FACT_STRING,
    PFW_FACT_RANK, /* the rest are by host and pid */
    PFW_FACT_UNIT,
    PFW_FACT_FINAL_UNIT, /* from an `end` record */
    PFW_FACT_ORIGIN,     /* in a copy, if records name no host: 'h' and a host, or 'f' and a file */
    PFW_FACT_BASE,       /* in a copy: the nanoseconds from which ts counts */
    PFW_FACT_PROGRAM     /* the exec_hash of a `start` record */
} pfw_fact_kind;

enum { PFW_HASH_KINDS = 3 };

/* The names of the CM records that copies have, besides PFW_SOURCE_SETTING. */
#define PFW_HOST_SETTING "pfwkit_host"
#define PFW_FILE_SETTING "pfwkit_file"
#define PFW_BASE_SETTING "pfwkit_base_ns"
#define PFW_WORLD_SETTING "pfwkit_world_size"

static inline pfw_fact_kind pfw_fact_kind_of(pfw_role role)
{
    return (pfw_fact_kind)(role - PFW_ROLE_HOST);
}

/* It never changes, and lives as long as its context. */
typedef struct {
    pfw_text key; /* begins with the kind */
    uint64_t row;
    pfw_text value;  /* a name, or a rank, which is empty if unknown */
    pfw_text host;   /* the hash that the defining record gave as its own host */
    pfw_text record; /* with PFW_NEED_RECORDS */
    int shift;       /* of a unit: 10^shift microseconds */
    bool redefines;  /* its hash has had another name in this file */
} pfw_fact;

/* The facts with one key on either side of a row. Either may be NULL. */
typedef struct {
    const pfw_fact *earlier, *later;
} pfw_neighbours;

/* What a context knows of its file as a whole, so far. */
typedef struct {
    bool complete;
    bool has_units;       /* any declaration */
    bool has_other_units; /* one that is not microseconds */
    bool unit_settled;    /* declarations do not reach back to earlier rows */
    bool unit_overruled;  /* and so an `end` record's was ignored */
    bool has_wrapper;     /* around traceEvents */
    bool has_base;        /* some ts counts from another time than 0 */
    bool awaits_base;     /* some events came before their wrapper had given that time */
    bool has_ranks;       /* that records state */
    bool depends_on_row;  /* a process's host or rank may be another in another row */
    uint64_t least_base;  /* of its wrappers, in nanoseconds, once it is complete */
    uint64_t world_size;  /* the largest that a wrapper gave; 0 if unknown */
    /* 1 + the row from which it is a copy of other traces, and so states every fact before
     * its use; 0 if there is none. */
    uint64_t copy_row;
    uint64_t colliding_hashes;
    uint64_t collision_rows[PFW_HASH_KINDS]; /* 1 + the row of each kind's first; 0 if none */
    size_t bytes;                            /* of memory */
} pfw_context_state;

typedef struct pfw_context pfw_context;

/* lines is the file's layout. NULL if out of memory. */
pfw_context *pfw_context_new(unsigned needs, bool lines);
void pfw_context_free(pfw_context *context);

/* Keeps the facts that it is given from now on in temporary files, once it has so many bytes.
 * Whoever looks facts up calls the second now and then. */
void pfw_context_limit(pfw_context *context, size_t bytes);
void pfw_context_page_out(pfw_context *context);

enum {
    PFW_ADDED_PATHS = 1, /* or commands: what only PFW_NEED_PATHS asks for */
    PFW_ADDED_OTHERS = 2,
    PFW_ADDED_BY_EVENTS = 4 /* any event may have had a part in it */
};

/* Which of the first two a row of this role, or of a wrapper, may add; else 0. */
unsigned pfw_facts_of_role(pfw_role role, const pfw_shape *shape);

/* Returns flags for what the chunk added. Failures are recorded in it. */
unsigned pfw_context_add(pfw_context *context, pfw_chunk *chunk, const uint8_t *roles,
                         uint64_t first_row);
void pfw_context_complete(pfw_context *context);

/* Adds each key's first fact from a complete context, unless the key is known.
 * This makes the context of a set of files. False if out of memory. */
bool pfw_context_absorb(pfw_context *set, pfw_context *file);

/* Writes the context of some files, and absorbs such bytes into that of earlier files. False if
 * out of memory. */
void pfw_context_put(void *set, pfw_buf *out);
bool pfw_context_take(void *set, pfw_cursor *in);

pfw_context_state pfw_context_describe(pfw_context *context);

/* With PFW_NEED_DIGESTS: keeps of some pfw_digest_key of hosts and files those that it has not seen
 * defined, and returns their count. */
size_t pfw_context_undefined(pfw_context *context, uint64_t *keys, size_t count);

/* Each replaces key's content. An empty host stands for any. */
void pfw_hash_key(pfw_buf *key, pfw_fact_kind kind, pfw_value hash);
void pfw_process_key(pfw_buf *key, pfw_fact_kind kind, pfw_text host, pfw_value pid);

pfw_neighbours pfw_context_find(pfw_context *context, pfw_text key, uint64_t row);

/* The same, for a process: facts that name no host serve every host. key is working memory. */
pfw_neighbours pfw_context_find_process(pfw_context *context, pfw_fact_kind kind, pfw_value host,
                                        pfw_value pid, uint64_t row, pfw_buf *key);

/* The wrapper around a row, so far. If there is none, one that says nothing; its rows then are
 * right within the row's chunk. */
pfw_wrapper pfw_context_wrapper(pfw_context *context, uint64_t row);

/* The name of the one host in a complete context, or missing. */
pfw_value pfw_context_only_host(pfw_context *context);

/* Calls visit for every fact of a kind in a complete context. */
void pfw_context_each(pfw_context *context, pfw_fact_kind kind,
                      void (*visit)(void *state, const pfw_fact *fact), void *state);

/* The hash that a fact of the first three kinds defines. */
static inline pfw_text pfw_fact_hash(const pfw_fact *fact)
{
    return (pfw_text){fact->key.data + 1, fact->key.size - 1};
}

#endif
