/*
 * operations.h - the options of each operation, declared once for every front.
 *
 * The flags, the help, the man page and completion, Python's keywords and the MCP schemas all
 * come from these tables. To add an option, add its member to the operation's struct, and a row
 * to its table, which is in the source file of the operation's public function.
 *
 * It is not part of the public API, and may change in any release.
 */
#ifndef PFW_INTERNAL_OPERATIONS_H
#define PFW_INTERNAL_OPERATIONS_H

#include <pfw/analysis.h>
#include <pfw/call_tree.h>
#include <pfw/chains.h>
#include <pfw/diagnosis.h>
#include <stdbool.h>

/* ---- Options ---- */

/* Borrows its items. */
typedef struct {
    const char **items;
    size_t count;
} pfw_list;

/* With the type of the member that stores it. */
typedef enum {
    PFW_OPTION_END = 0,      /* ends a table */
    PFW_OPTION_SWITCH,       /* bool */
    PFW_OPTION_TEXT,         /* const char * */
    PFW_OPTION_QUERY,        /* const char *, in the query language */
    PFW_OPTION_FIELDS,       /* const char *: fields of events, with commas between */
    PFW_OPTION_WORDS,        /* const char *: other items, with commas between */
    PFW_OPTION_CHOICE,       /* uint64_t: the place of the value among the choices */
    PFW_OPTION_NUMBER,       /* uint64_t */
    PFW_OPTION_SIZE,         /* uint64_t, from a number of bytes with an optional unit */
    PFW_OPTION_REAL,         /* double, not negative; a min of 1 excludes 0 */
    PFW_OPTION_REAL_OR_NULL, /* const double *, for one whose default is not 0 */
    PFW_OPTION_LIST          /* pfw_list */
} pfw_option_type;

/* What a value names. Shells complete it, and the MCP server keeps paths within its roots. */
typedef enum {
    PFW_NAMES_NOTHING = 0,
    PFW_NAMES_FILE,
    PFW_NAMES_DIRECTORY,
    PFW_NAMES_COMMAND
} pfw_option_target;

typedef struct {
    const char *name;  /* with dashes; NULL for an operand of a command */
    const char *value; /* the placeholder in help; NULL if it takes no value */
    const char *help;
    size_t offset;              /* of the member; options that share one are alternatives */
    const char *const *choices; /* the values allowed, ending in NULL */
    const char *fallback;       /* the value when the option is absent */
    const char *implies;        /* the value that an option with none of its own stores */
    uint64_t min, max;          /* bounds of a number; a max of 0 is none */
    pfw_option_type type;
    pfw_option_target names;
    char letter;
    bool is_32_bits;   /* the member of a switch, a choice or a number is a uint32_t */
    bool is_written;   /* the path that it names */
    bool zero_is_all;  /* a count of 0 is stored as the largest */
    bool repeats;      /* further fields or words are added to the first */
    bool greedy;       /* on a command line it takes every word up to the next flag */
    bool may_be_empty; /* accepts "" */
    bool hint;         /* is checked but not stored, since it cannot change a result */
} pfw_option;

/* For a row of a table. */
#define PFW_MEMBER(type, member)                                                                   \
    .offset = offsetof(type, member), .is_32_bits = sizeof((type){0}.member) == sizeof(uint32_t)

/* Checks a value and stores it in its member, which then borrows the text. `label` is what the
 * user calls the option. Afterwards the member needs pfw_option_release. */
pfw_status pfw_option_set(const pfw_option *option, const char *label, const char *text,
                          void *member, pfw_error *err);
void pfw_option_release(const pfw_option *option, void *member);

typedef struct {
    char text[256];
} pfw_choices;

/* Spells an option's choices as "a, b or c". */
pfw_choices pfw_option_choices(const pfw_option *option);

/* What a mistyped word was meant to be. Start from {.typed = word}, and offer each candidate. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
} pfw_suggestion;

void pfw_suggest(pfw_suggestion *suggestion, const char *candidate);

/* ---- Operations ---- */

/* The rows for an operation whose options struct has a member `table`. */
#define PFW_TABLE_OPTION(type_, names_)                                                            \
    {.name = "table",                                                                              \
     .value = "TABLE",                                                                             \
     .type = PFW_OPTION_TEXT,                                                                      \
     PFW_MEMBER(type_, table.name),                                                                \
     .choices = (names_),                                                                          \
     .help = "write this table, in any format"}
#define PFW_SORT_OPTION(type_, member)                                                             \
    {.name = "sort",                                                                               \
     .value = "COLUMN[:asc]",                                                                      \
     .type = PFW_OPTION_TEXT,                                                                      \
     PFW_MEMBER(type_, member),                                                                    \
     .help = "sort the rows by a column, largest first"}
#define PFW_ROW_OPTIONS(type_, limit_letter)                                                       \
    {.name = "having",                                                                             \
     .value = "QUERY",                                                                             \
     .type = PFW_OPTION_QUERY,                                                                     \
     PFW_MEMBER(type_, table.having),                                                              \
     .help = "keep the rows of the table whose columns match"},                                    \
        {.name = "columns",                                                                        \
         .value = "COLUMN,...",                                                                    \
         .type = PFW_OPTION_WORDS,                                                                 \
         PFW_MEMBER(type_, table.columns),                                                         \
         .help = "keep the table's key and only these columns"},                                   \
        {.name = "limit",                                                                          \
         .letter = (limit_letter),                                                                 \
         .value = "N",                                                                             \
         .type = PFW_OPTION_NUMBER,                                                                \
         PFW_MEMBER(type_, table.limit),                                                           \
         .min = 1,                                                                                 \
         .help = "keep only the first N rows of the table"}

typedef struct {
    uint32_t struct_size;
    const char *by; /* NULL for a single count */
    pfw_table_options table;
} pfw_count_options;

typedef struct {
    uint32_t struct_size;
    pfw_table_options table;
} pfw_validate_options;

/* Room for the options of any operation. All that lies beyond its own struct stays zero. */
typedef union {
    uint32_t struct_size;
    pfw_view_options view;
    pfw_count_options count;
    pfw_stats_options stats;
    pfw_aggregate_options aggregate;
    pfw_compare_options compare;
    pfw_diagnosis_options diagnosis;
    pfw_tree_write_options tree;
    pfw_chains_options chains;
    pfw_listing_options listing;
    pfw_info_options info;
    pfw_validate_options validate;
    pfw_index_options index;
} pfw_any_options;

/* pfw_count_by and pfw_validate, with all their options. */
pfw_status pfw_count_groups(pfw_trace *trace, const pfw_filter *filter,
                            const pfw_count_options *options, const pfw_output *output,
                            pfw_error *err);
pfw_status pfw_validate_files(pfw_trace *trace, const pfw_validate_options *options,
                              const pfw_output *output, uint64_t *damaged_files, pfw_error *err);

/* The tables. Diagnose has the options of analyze, but for its first five. */
extern const pfw_option pfw_options_of_view[], pfw_options_of_count[], pfw_options_of_stats[],
    pfw_options_of_aggregate[], pfw_options_of_compare[], pfw_options_of_analyze[],
    pfw_options_of_call_tree[], pfw_options_of_chains[], pfw_options_of_info[],
    pfw_options_of_processes[], pfw_options_of_files[], pfw_options_of_validate[],
    pfw_options_of_index[], pfw_options_of_timeline[];
#define PFW_OPTIONS_OF_DIAGNOSE (pfw_options_of_analyze + 5)

enum { PFW_MOST_OUTPUTS = 4, PFW_MOST_FIGURES = 8 };

/* One run of any operation. */
typedef struct {
    pfw_trace *trace;
    const pfw_options *trace_options; /* for the runs that it opens itself */
    pfw_list baselines, variants;
    const pfw_filter *filter;
    /* Only a call tree has several outputs, each with its options. With none, an aggregation or a
     * comparison gives `table`. */
    const pfw_any_options *options[PFW_MOST_OUTPUTS];
    pfw_output outputs[PFW_MOST_OUTPUTS];
    size_t output_count;

    pfw_table *table;
    struct {
        const char *name;
        uint64_t value;
    } figures[PFW_MOST_FIGURES]; /* what it counted, beside its output */
    size_t figure_count;
} pfw_request;

typedef struct {
    const char *name; /* as the command */
    const pfw_option *options;
    pfw_status (*run)(pfw_request *request, pfw_error *err);
} pfw_operation;

/* Ends at one with no name. */
extern const pfw_operation pfw_operations[];

const pfw_operation *pfw_find_operation(const char *name); /* NULL if there is none */

#endif
