/* findings.h - the rules' results and the verdict for one run. */
#ifndef PFW_OPS_DIAGNOSE_RULES_FINDINGS_H
#define PFW_OPS_DIAGNOSE_RULES_FINDINGS_H

#include "ops/diagnose/rules/figures.h"
#include "table/builder.h"

typedef enum { PFW_PASSES, PFW_TRIPS, PFW_NOT_EVALUATED } pfw_outcome;
typedef enum { PFW_HIGH, PFW_MEDIUM, PFW_ONLY_A_NOTE } pfw_urgency;

extern const char *const pfw_urgency_names[];

typedef struct pfw_diagnosis pfw_diagnosis;
typedef struct pfw_rule pfw_rule;

/* The texts may quote anything. */
typedef struct {
    const pfw_rule *rule;
    pfw_outcome outcome;
    pfw_urgency urgency;
    int64_t stake;
    pfw_buf summary; /* or why it was not evaluated */
    pfw_buf threshold, advice;
    pfw_buf evidence;  /* the start of a JSON object */
    pfw_buf selection; /* a query, within the scope in focus; each part begins with " and " */
    bool selects_more; /* than the rule's own calls, which no query can tell apart */
    pfw_buf query;
    const pfw_process_figures *culprit; /* NULL leaves it to the stakes of the rule's calls */
    bool is_no_waste; /* the time may be the job's own work, so the finding is never high */
} pfw_finding;

/* What a rule cannot do without. */
enum { PFW_NEEDS_NAMES = 1, PFW_NEEDS_SIZES = 2, PFW_NEEDS_OFFSETS = 4 };

/* In place of a set: the rule is about the time budget, and writes its own stake and query. */
#define PFW_NO_CALLS PFW_SETS

struct pfw_rule {
    const char *name, *title;
    pfw_call_set set;
    unsigned needs;
    /* The finding comes with the set's stake and the advice below, which it may change. */
    pfw_outcome (*judge)(pfw_diagnosis *d, pfw_finding *f);
    const char *advice;
};

enum { PFW_RULES = 25, PFW_MOST_CAVEATS = 32 };

/* Something about the trace that limits what can be said. */
typedef struct {
    const char *kind;
    bool hides_io; /* so a run that looks healthy may not be */
    pfw_buf text;
} pfw_caveat;

/* One stage on the critical path, or all of its runs of one program. */
typedef struct {
    const pfw_process_figures *first;
    size_t runs;
    int64_t time, longest; /* on the path: of all runs, and of one */
    int64_t end;           /* of the last of several */
} pfw_stage_time;

struct pfw_diagnosis {
    pfw_profile profile;
    pfw_ranking work;
    pfw_scope_summary focus;
    pfw_costs costs;
    pfw_map programs; /* each name to its pfw_stage_time */

    pfw_caveat caveats[PFW_MOST_CAVEATS];
    size_t caveat_count;

    pfw_finding findings[PFW_RULES];      /* in the order of the rules */
    const pfw_finding *ranked[PFW_RULES]; /* those that trip, the largest stake first */
    size_t trips;
    const char *verdict;
    pfw_buf summary; /* of the verdict */
    const char *bottleneck;
    pfw_buf headline;
    int64_t saving; /* that removing the bottleneck would bring; -1 if there is none */
};

static inline double pfw_share_of_job(const pfw_diagnosis *d, int64_t time)
{
    return PFW_SHARE(PFW_MIN(time, d->profile.yardstick), d->profile.yardstick);
}

static inline pfw_urgency pfw_urgency_of(const pfw_diagnosis *d, int64_t stake)
{
    const pfw_thresholds *limits = &d->profile.settings->limits;
    double share = pfw_share_of_job(d, stake);
    return share >= limits->high_share     ? PFW_HIGH
           : share >= limits->medium_share ? PFW_MEDIUM
                                           : PFW_ONLY_A_NOTE;
}

/* The first caveat of a kind that could hide I/O, or for NULL of any; NULL if there is none. */
const pfw_caveat *pfw_blind_spot(const pfw_diagnosis *d, const char *kind);

/* NULL unless the rule trips. */
const pfw_finding *pfw_finding_of(const pfw_diagnosis *d, const char *rule);

/* The words for the scope in focus, as in "application I/O". */
const char *pfw_focus_name(const pfw_diagnosis *d);

/* The steps, in this order. Failures are left in the buffers. */
void pfw_check_health(pfw_diagnosis *d);    /* health.c */
void pfw_add_up_programs(pfw_diagnosis *d); /* stages.c */
void pfw_apply_rules(pfw_diagnosis *d);     /* rules.c */
void pfw_reach_verdict(pfw_diagnosis *d);   /* verdict.c */
void pfw_name_bottleneck(pfw_diagnosis *d); /* bottleneck.c */

/* The judges. Those of calls.c are about how calls are made: */
pfw_outcome pfw_judge_exposure(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_small_calls(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_metadata(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_backward(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_tail(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_stdio(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_sync(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_failures(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_alignment(pfw_diagnosis *d, pfw_finding *f);

/* those of files.c about which files are used: */
pfw_outcome pfw_judge_small_files(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_reopening(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_rereads(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_cold_start(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_start_up(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_other_scopes(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_mounts(pfw_diagnosis *d, pfw_finding *f);

/* those of waits.c, stages.c and steps.c about the time budget: */
pfw_outcome pfw_judge_starvation(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_lateness(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_path(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_unseen(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_steps(pfw_diagnosis *d, pfw_finding *f);

/* and those of ranks.c about who does the work. */
pfw_outcome pfw_judge_straggler(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_single_writer(pfw_diagnosis *d, pfw_finding *f);
pfw_outcome pfw_judge_uneven_writes(pfw_diagnosis *d, pfw_finding *f);

/* waits.c: what says that the tracer missed transfers. */
typedef struct {
    uint64_t jumps, dups, mapped_files;
    int64_t jumped_bytes, missed_bytes, kernel_bytes;
    const pfw_process_figures *worst; /* NULL if there is nothing */
} pfw_holes;

pfw_holes pfw_holes_of(const pfw_profile *profile);

/* waits.c: whether a starved process mostly waits for its helpers' first items. */
bool pfw_waits_for_start(const pfw_profile *profile, const pfw_process_figures *starved);

/* stages.c. The longest stage may be a loop, and has no runs if the job has no stages. */
pfw_stage_time pfw_longest_stage(const pfw_diagnosis *d);
void pfw_put_stage_name(const pfw_profile *p, pfw_stage_time stage, pfw_buf *out);
int64_t pfw_time_in_program(const pfw_diagnosis *d, pfw_text name);

/* Whether advice to use collective I/O could fit. */
static inline bool pfw_could_use_mpi_io(const pfw_profile *p)
{
    return !p->uses_mpi_io && !p->path.size && PFW_MEMBER_COUNT(p) > 1;
}

static inline void pfw_advise(pfw_finding *f, const char *advice)
{
    f->advice.size = 0;
    pfw_buf_string(&f->advice, advice);
}

static inline pfw_outcome pfw_trips_if(bool condition)
{
    return condition ? PFW_TRIPS : PFW_PASSES;
}

static inline pfw_outcome pfw_cannot_judge(pfw_finding *f, const char *reason)
{
    pfw_buf_string(&f->summary, reason);
    return PFW_NOT_EVALUATED;
}

/* selection.c. The first three add a part to the finding's selection. */
void pfw_select_files(pfw_diagnosis *d, pfw_finding *f); /* those that the rule's set touches */
void pfw_select_member(const pfw_process_figures *process, pfw_finding *f);
void pfw_select_group(const pfw_profile *p, const pfw_call_group *group,
                      pfw_buf *out); /* with no " and " */
void pfw_select_name(const pfw_profile *p, pfw_id name, pfw_finding *f);
void pfw_complete_query(const pfw_diagnosis *d, pfw_finding *f);

/* ---- Two runs: baseline.c ---- */

typedef struct {
    const pfw_finding *before, *after;
    const char *status; /* "gone", "new", "changed", "same" or "unknown" */
    const char *trend;  /* "better", "worse", or NULL */
} pfw_change_of_finding;

typedef struct {
    const pfw_diagnosis *before, *after;
    pfw_change_of_finding changes[PFW_RULES];
    size_t count;
    double speedup; /* NaN if a run has no time, or has lost some of it */
    pfw_buf headline;
    pfw_buf warnings; /* each ends in a null character */
} pfw_run_comparison;

/* Fills in the rest, given the two runs. */
void pfw_compare_runs(pfw_run_comparison *comparison);

/* ---- Reports ---- */

typedef enum {
    PFW_VIEW_FILE,
    PFW_VIEW_PROCESS,
    PFW_VIEW_TIME,
    PFW_VIEW_STEP,
    PFW_VIEW_RANK,
    PFW_VIEW_ALL
} pfw_analysis_view;

extern const pfw_table_kind pfw_analysis_tables[]; /* the first are those of the views */
void pfw_analysis_json(pfw_diagnosis *d, pfw_analysis_view view, pfw_buf *out);
void pfw_analysis_text(pfw_diagnosis *d, pfw_analysis_view view, pfw_buf *out);

/* budget.c: the tables by step and by rank, and the job's budget. */
void pfw_build_steps(void *diagnosis, pfw_table_builder *table);
void pfw_build_ranks(void *diagnosis, pfw_table_builder *table);
void pfw_budget_json(pfw_diagnosis *d, pfw_buf *out);
void pfw_path_json(const pfw_profile *profile, pfw_buf *out);
void pfw_budget_text(const pfw_diagnosis *d, pfw_buf *out);

/* The JSON object is left open. */
void pfw_diagnosis_json(pfw_diagnosis *d, pfw_buf *out);
void pfw_diagnosis_text(pfw_diagnosis *d, pfw_buf *out);
void pfw_changes_json(const pfw_run_comparison *comparison, pfw_buf *out);
void pfw_changes_text(const pfw_run_comparison *comparison, pfw_buf *out);

#endif
