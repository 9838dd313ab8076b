/*
 * grouped.c - dftracer_view's --group-by and --agg.
 *
 * They become an aggregation, whose rows of NDJSON are then rewritten in upstream's layout.
 */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <pfw/analysis.h>
#include <pfw/internal/outputs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "upstream/upstream.h"

enum { MOST_ITEMS = 32, LONGEST_ITEM = 200, NAME_ROOM = LONGEST_ITEM + 16 };

typedef enum { COUNT, SUM, MIN, MAX, MEAN, VAR, STD, REDUCER_KINDS } reducer_kind;

static const struct {
    const char *name, *figure; /* upstream's word, and the ending of our column */
} reducer_kinds[REDUCER_KINDS] = {{"count", ""},  {"sum", "total"}, {"min", "min"},
                                  {"max", "max"}, {"mean", "mean"}, {"var", "std"},
                                  {"std", "std"}};

typedef struct {
    char heading[NAME_ROOM], field[NAME_ROOM];
    bool is_lowercase;
    const char *if_missing; /* as JSON */
} group;

typedef struct {
    reducer_kind kind;
    char field[NAME_ROOM];
} reducer;

/* Quoted names with commas between. A reducer adds at most four. */
typedef struct {
    char text[(4 * MOST_ITEMS + 1) * (NAME_ROOM + 3)];
} name_list;

typedef struct {
    group groups[MOST_ITEMS];
    reducer reducers[MOST_ITEMS];
    size_t group_count, reducer_count;
    name_list by, metrics, columns;
} request;

/* ---- The flags ---- */

static bool is(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

/* Returns false if the list has the name already. */
static bool add_name(name_list *list, const char *name)
{
    char quoted[NAME_ROOM + 2];
    snprintf(quoted, sizeof quoted, "\"%s\"", name);
    if (strstr(list->text, quoted))
        return false;
    stpcpy(stpcpy(list->text + strlen(list->text), *list->text ? "," : ""), quoted);
    return true;
}

typedef struct {
    char text[NAME_ROOM];
} column_name;

static column_name column_of(const reducer *r, reducer_kind kind)
{
    column_name name = {"count"};
    if (kind != COUNT)
        snprintf(name.text, sizeof name.text, "%.*s_%s", LONGEST_ITEM, r->field,
                 reducer_kinds[kind].figure);
    return name;
}

static int add_group(const cli_call *call, request *q, const char *item)
{
    static const char *const refused[] = {"file_name", "io_cat", "acc_pat", "time_bucket",
                                          "batch_type"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        if (is(item, refused[i]))
            return cli_usage_error(call, "--group-by does not take %s; use 'pfw sql'", item);

    group *g = &q->groups[q->group_count++];
    bool is_arg = strncmp(item, "arg:", strlen("arg:")) == 0;
    const char *renamed = is(item, "file_path")   ? "fname"
                          : is(item, "host_name") ? "hostname"
                                                  : NULL;
    stpcpy(g->heading, is_arg ? item + strlen("arg:") : item);
    stpcpy(stpcpy(g->field, is_arg ? "args." : ""), renamed ? renamed : g->heading);
    g->is_lowercase = is(item, "cat");
    g->if_missing = renamed || is(item, "rank") ? "\"\"" : "null";
    if (!add_name(&q->by, g->field))
        return cli_usage_error(call, "--group-by names the field %s twice", g->field);
    return CLI_DONE;
}

static int add_reducer(const cli_call *call, request *q, const char *item)
{
    size_t size = strcspn(item, ":");
    const char *field = item + size + (item[size] == ':');
    reducer_kind kind = COUNT;
    while (kind < REDUCER_KINDS && (strlen(reducer_kinds[kind].name) != size ||
                                    strncmp(item, reducer_kinds[kind].name, size) != 0))
        kind++;
    if (kind == REDUCER_KINDS || (kind == COUNT) != (*field == '\0'))
        return cli_usage_error(call,
                               "--agg does not take '%s', only count, and sum, min, max, mean, var "
                               "or std with a field, as in sum:dur; for others, use 'pfw sql'",
                               item);

    reducer *r = &q->reducers[q->reducer_count++];
    r->kind = kind;
    stpcpy(r->field, field);
    if (kind != COUNT && !is(field, "size")) /* which every row has */
        add_name(&q->metrics, field);
    add_name(&q->columns, column_of(r, kind).text);
    for (reducer_kind other = COUNT; kind >= VAR && other <= MIN; other++)
        add_name(&q->columns, column_of(r, other).text);
    return CLI_DONE;
}

static int read_list(const cli_call *call, request *q, const char *flag, const char *list,
                     int (*add)(const cli_call *call, request *q, const char *item))
{
    int code = CLI_DONE;
    for (size_t count = 0; list && code == CLI_DONE; count++) {
        list += strspn(list, " ");
        size_t size = strcspn(list, ",");
        while (size && list[size - 1] == ' ')
            size--;
        char item[LONGEST_ITEM + 1];
        snprintf(item, sizeof item, "%.*s", (int)size, list);
        bool is_plain = size && size <= LONGEST_ITEM;
        for (const char *p = item; *p; p++)
            is_plain &= *p != '"' && *p != '\\' && !iscntrl((unsigned char)*p);
        if (!is_plain || count == MOST_ITEMS)
            return cli_usage_error(call,
                                   "%s takes up to %d names with commas between, none of them "
                                   "empty, quoted or longer than %d bytes",
                                   flag, MOST_ITEMS, LONGEST_ITEM);
        code = add(call, q, item);
        list = strchr(list, ',');
        list = list ? list + 1 : NULL;
    }
    return code;
}

static int read_request(const cli_call *call, cli_args *args, request *q)
{
    const pfw_view_options *view = &args->options.view;
    const char **recipe = upstream_field(call, args, "save-recipe");
    uint32_t format = cli_output(args->output, args->format, false).format;
    if (view->fields || view->sort || view->stream || *recipe ||
        (format != PFW_FORMAT_DEFAULT && format != PFW_FORMAT_NDJSON))
        return cli_usage_error(call, "--group-by and --agg write NDJSON, and take no --fields, "
                                     "--sort, --stream or --save-recipe; use 'pfw aggregate' or "
                                     "'pfw sql'");
    if (cli_is_same_file(args->output, args->filter.parts.recipe))
        return cli_usage_error(call, "--output would overwrite the recipe %s", args->output);
    const char *reducers = args->of_alias.reducers ? args->of_alias.reducers : "count";
    int code = read_list(call, q, "--group-by", args->of_alias.groups, add_group);
    return code == CLI_DONE ? read_list(call, q, "--agg", reducers, add_reducer) : code;
}

/* ---- Our rows, which have no space between tokens and begin with the key ---- */

static const char *skip_string(const char *p)
{
    for (p++; *p != '"'; p++)
        p += *p == '\\';
    return p + 1;
}

static const char *skip_value(const char *p)
{
    for (int depth = 0; depth || (*p != ',' && *p != '}');) {
        depth += (*p == '{' || *p == '[') - (*p == '}' || *p == ']');
        p = *p == '"' ? skip_string(p) : p + 1;
    }
    return p;
}

/* p is at the brace or comma before a member. */
static const char *value_after(const char *p)
{
    return skip_string(p + 1) + 1;
}

static const char *find_value(const char *members, column_name name)
{
    size_t size = strlen(name.text);
    for (const char *p = members; *p != '}'; p = skip_value(value_after(p)))
        if (strncmp(p + 2, name.text, size) == 0 && p[2 + size] == '"')
            return value_after(p);
    return "null}";
}

/* ---- Their rows ---- */

/* Every key is a string. */
static void put_key(FILE *out, const group *g, const char *value)
{
    const char *end = skip_value(value);
    bool is_string = *value == '"';
    fprintf(out, "\"%s\":%s", g->heading, *value == 'n' ? g->if_missing : is_string ? "" : "\"");
    if (*value == 'n')
        return;
    for (const char *p = value; p < end; p++) {
        if (!is_string && (*p == '"' || *p == '\\'))
            fputc('\\', out);
        fputc(g->is_lowercase ? tolower((unsigned char)*p) : *p, out);
    }
    fputs(is_string ? "" : "\"", out);
}

static long double figure_of(const char *members, const reducer *r, reducer_kind kind)
{
    return strtold(find_value(members, column_of(r, kind)), NULL);
}

/* Of equal values, the sum tells how many there are, unless they are 0. */
static bool has_one_value(const char *members, const reducer *r)
{
    long double least = figure_of(members, r, MIN);
    return figure_of(members, r, COUNT) == 1 ||
           (figure_of(members, r, STD) == 0 && least != 0 && figure_of(members, r, SUM) == least);
}

static void put_figure(FILE *out, const reducer *r, const char *members)
{
    const char *value = find_value(members, column_of(r, r->kind));
    int size = (int)(skip_value(value) - value);
    fprintf(out, "\"%s%s%s\":", reducer_kinds[r->kind].name, *r->field ? "_" : "", r->field);
    if (*value == 'n' || (r->kind >= VAR && has_one_value(members, r))) {
        fputs(r->kind == SUM ? "0" : "null", out);
    } else if (r->kind != VAR && strspn(value, "-0123456789") == (size_t)size) {
        fprintf(out, "%.*s", size, value);
    } else {
        char text[128];
        long double number = strtold(value, NULL);
        size = snprintf(text, sizeof text, "%.6Lf", r->kind == VAR ? number * number : number);
        const char *zeros = strstr(text, ".000000");
        fprintf(out, "%.*s", zeros ? (int)(zeros - text) : size, text);
    }
}

typedef struct {
    size_t start, size;
} extent;

/* Returns where the row's key lies in `out`. */
static extent put_row(FILE *out, const request *q, const char *p)
{
    extent key = {.start = (size_t)ftello(out)};
    fputc('{', out);
    for (size_t i = 0; i < q->group_count; i++) {
        put_key(out, &q->groups[i], value_after(p));
        fputc(',', out);
        p = skip_value(value_after(p));
    }
    key.size = (size_t)ftello(out) - key.start;
    for (size_t i = 0; i < q->reducer_count; i++) {
        put_figure(out, &q->reducers[i], p);
        fputs(i + 1 < q->reducer_count ? "," : "}\n", out);
    }
    return key;
}

static int by_text(const void *a, const void *b, void *text)
{
    const extent *x = a, *y = b;
    if (x->size != y->size)
        return x->size < y->size ? -1 : 1;
    return memcmp((const char *)text + x->start, (const char *)text + y->start, x->size);
}

/* Rows that we keep apart, such as those of the categories "IO" and "io", may be spelled alike. */
static int check_keys(extent *keys, size_t count, char *text)
{
    qsort_r(keys, count, sizeof *keys, by_text, text);
    for (size_t i = 1; i < count; i++) {
        if (by_text(&keys[i - 1], &keys[i], text) != 0)
            continue;
        cli_error("different groups would both be printed as %.*s}; use 'pfw sql' or 'pfw "
                  "aggregate --by'",
                  (int)keys[i].size - 1, text + keys[i].start);
        return CLI_FAILED;
    }
    return CLI_DONE;
}

typedef struct {
    char *data;
    size_t size;
} text;

/* Returns false if memory ran out. Accepts NULL. */
static bool close_text(FILE *file)
{
    bool failed = !file || ferror(file);
    return file && fclose(file) == 0 && !failed;
}

/* The caller frees theirs->data in any case. Returns an exit code. */
static int translate(const request *q, const char *ours, size_t rows, text *theirs)
{
    extent *keys = calloc(rows + 1, sizeof *keys);
    FILE *out = keys ? open_memstream(&theirs->data, &theirs->size) : NULL;
    for (size_t i = 0; out && i < rows; i++, ours = strchr(ours, '\n') + 1)
        keys[i] = put_row(out, q, ours);
    int code = close_text(out) && keys && theirs->data ? check_keys(keys, rows, theirs->data)
                                                       : cli_out_of_memory();
    free(keys);
    return code;
}

static int collect(void *file, const char *data, size_t size)
{
    return fwrite(data, 1, size, file) == size ? 0 : ENOMEM;
}

static int print_rows(const request *q, cli_args *args)
{
    pfw_aggregate_options options = PFW_INIT(pfw_aggregate_options);
    options.by = q->by.text;
    options.metrics = *q->metrics.text ? q->metrics.text : NULL;
    options.columns = q->columns.text;
    text ours = {0}, theirs = {0};
    pfw_output memory = PFW_INIT(pfw_output);
    memory.format = PFW_FORMAT_NDJSON;
    memory.write = collect;
    if (!(memory.user = open_memstream(&ours.data, &ours.size)))
        return cli_out_of_memory();

    pfw_error err;
    uint64_t rows = 0, limit = args->options.view.limit;
    pfw_trace *trace = args->input.trace;
    pfw_status status = pfw_aggregate(trace, &args->filter.parts, &options, &memory, &rows, &err);
    int code = close_text(memory.user) && ours.data ? CLI_DONE : cli_out_of_memory();
    bool has_result = cli_input_has_result(&args->input, status);
    if (code == CLI_DONE && has_result)
        code = translate(q, ours.data, rows, &theirs);
    if (code == CLI_DONE && has_result) {
        /* The limit comes after the check of the keys, which needs every row. */
        rows = limit && limit < rows ? limit : rows;
        size_t size = 0;
        for (uint64_t lines = 0; lines < rows && size < theirs.size; size++)
            lines += theirs.data[size] == '\n';
        pfw_output output = cli_output(args->output, "ndjson", args->input.force);
        status = pfw_write_result(trace, &output, theirs.data, size, status, &err);
    }
    const char *preset = args->filter.parts.preset;
    if (code == CLI_DONE && cli_input_has_result(&args->input, status))
        cli_summary("View: %s | Events/rows: %" PRIu64, preset ? preset : "custom", rows);
    free(ours.data);
    free(theirs.data);
    return code == CLI_DONE ? cli_exit_code(status, &err) : code;
}

int upstream_view_grouped(const cli_call *call, cli_args *args)
{
    static request q;
    int code = read_request(call, args, &q);
    if (code == CLI_DONE)
        code = cli_input_open(call, &args->input);
    return code == CLI_DONE ? print_rows(&q, args) : code;
}
