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

typedef struct {
    uint32_t struct_size;
    const char *by; /* for pfw_count_by; NULL for pfw_count */
} pfw_count_options;

/* The tables. Analyze has one option more than diagnose, which is its first. */
extern const pfw_option pfw_options_of_view[], pfw_options_of_count[], pfw_options_of_stats[],
    pfw_options_of_aggregate[], pfw_options_of_compare[], pfw_options_of_analyze[],
    pfw_options_of_call_tree[], pfw_options_of_chains[], pfw_options_of_info[],
    pfw_options_of_index[];
#define PFW_OPTIONS_OF_DIAGNOSE (pfw_options_of_analyze + 1)

typedef struct {
    const char *name; /* as the command */
    const pfw_option *options;
    uint32_t struct_size;
} pfw_operation;

/* Ends at one with no name. */
extern const pfw_operation pfw_operations[];

#endif
