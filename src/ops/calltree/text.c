/* text.c - every node of a tree, as indented text or as Chrome JSON, in the layouts of
 * dftracer-utils. */
#include <inttypes.h>
#include <time.h>

#include "chunk/datum.h"
#include "event/times.h"
#include "ops/calltree/labels.h"
#include "ops/calltree/tree.h"
#include "output/chrome_processes.h"
#include "output/grid.h"
#include "json/writer.h"

static bool is_shown(const pfw_call *call, uint32_t max_depth)
{
    return !max_depth || call->depth < max_depth;
}

static void put_id(pfw_buf *out, const char *label, pfw_value id)
{
    char room[PFW_NUMBER_TEXT];
    pfw_buf_string(out, label);
    pfw_buf_printable(out, pfw_value_exists(id) ? pfw_value_text(id, room) : pfw_text_of("0"));
}

static void put_milliseconds(pfw_buf *out, const char *label, int64_t ns)
{
    pfw_buf_string(out, label);
    pfw_put_decimals(out, (double)ns / 1e6, 3);
    pfw_buf_string(out, "ms");
}

void pfw_write_tree_text(const pfw_tree *tree, uint32_t max_depth, pfw_writer *writer,
                         const pfw_stop *stop)
{
    pfw_buf out = {0};
    for (size_t i = 0; i < pfw_lane_count(tree); i++) {
        const pfw_lane *lane = pfw_lane_load(tree, i, writer);
        put_id(&out, "\n=== Process/Thread: PID=", lane->thread.pid);
        put_id(&out, ", TID=", lane->thread.tid);
        put_id(&out, ", Node=", lane->thread.host);
        pfw_buf_printf(&out, " ===\nTotal nodes: %" PRIu32 "\nRoot calls: %" PRIu32 "\n\n",
                       lane->count, lane->roots);
        for (const pfw_call *call = lane->calls;
             call < lane->calls + lane->count && pfw_writer_goes_on(writer, stop); call++) {
            if (!is_shown(call, max_depth))
                continue;
            pfw_buf_repeat(&out, ' ', 2 * (size_t)PFW_MIN(call->depth, PFW_DEEPEST_INDENT));
            pfw_buf_printable(&out, pfw_tree_name(tree, call->name));
            pfw_buf_string(&out, " [");
            pfw_buf_printable(&out, pfw_tree_name(tree, call->cat));
            pfw_buf_printf(&out, "] level=%" PRIu32, call->depth);
            put_milliseconds(&out, " dur=", call->duration);
            pfw_buf_printf(&out, " children=%" PRIu32, call->children);
            put_milliseconds(&out, " self=", call->self);
            pfw_buf_string(&out, pfw_call_is_unfinished(lane, call) ? " unfinished\n" : "\n");
            pfw_write_buf(writer, &out);
        }
    }
    pfw_buf_free(&out);
}

typedef struct {
    pfw_buf *out;
    bool has_host;
} arg_copier;

/* Those that have the prefix already get another, so that no two keys become equal. */
static bool needs_prefix(pfw_text key)
{
    const size_t size = strlen("recorded_");
    while (pfw_text_starts(key, "recorded_"))
        key = (pfw_text){key.data + size, key.size - size};
    return pfw_text_among(key, "level parent_id self_us");
}

static void copy_arg(void *state, const pfw_tree_arg *arg)
{
    arg_copier *copier = state;
    pfw_text key = {arg->key, arg->key_size}, text = {arg->text, arg->text_size};
    copier->has_host |= pfw_text_is(key, "hostname");
    pfw_buf_string(copier->out, needs_prefix(key) ? ",\"recorded_" : ",\"");
    pfw_json_escape(copier->out, key);
    pfw_buf_string(copier->out, "\":");
    pfw_value_write_json(
        pfw_text_value(arg->type == PFW_ARG_STRING ? PFW_STRING : PFW_NESTED, text), copier->out);
}

static pfw_value or_zero(pfw_value id)
{
    return pfw_value_exists(id) ? id : pfw_fixed_value(0, 0);
}

static void put_ids(const pfw_thread *thread, pfw_buf *out)
{
    pfw_json_put_value(out, "pid", or_zero(thread->pid));
    pfw_json_put_value(out, "tid", or_zero(thread->tid));
}

static void put_event(const pfw_tree *tree, const pfw_lane *lane, const pfw_call *call,
                      int64_t base_ns, pfw_buf work[2], pfw_buf *out)
{
    pfw_buf_char(out, '{');
    pfw_json_put_count(out, "id", lane->first_id + (uint64_t)(call - lane->calls));
    pfw_json_put_value(out, "name", pfw_text_value(PFW_STRING, pfw_tree_name(tree, call->name)));
    pfw_json_put_value(out, "cat", pfw_text_value(PFW_STRING, pfw_tree_name(tree, call->cat)));
    put_ids(&lane->thread, out);
    pfw_json_put_value(out, "ts", pfw_time_value(call->start - base_ns));
    pfw_json_put_value(out, "dur", pfw_time_value(call->duration));
    pfw_buf_string(out, ",\"ph\":\"X\",\"args\":{");
    pfw_json_put_count(out, "level", call->depth);
    if (call->depth)
        pfw_json_put_count(out, "parent_id", pfw_parent_id(lane, call));
    pfw_json_put_value(out, "self_us", pfw_time_value(call->self));
    arg_copier copier = {.out = out};
    out->failed |= !pfw_visit_args(pfw_call_args(lane, call), work, copy_arg, &copier);
    if (lane->host && !copier.has_host)
        pfw_json_put_string(out, "hostname", lane->host);
    pfw_buf_string(out, "}}");
}

/* The timestamp is the trace's own first, so that equal trees give equal files. */
static void put_header(const pfw_tree *tree, pfw_buf *out)
{
    static const char record[] = "{\"name\":\"M\",\"cat\":\"call_tree\",\"pid\":0,\"tid\":0,\"ph\":"
                                 "\"M\",\"args\":{\"name\":";
    int64_t first = pfw_lane_count(tree) ? INT64_MAX : 0;
    for (size_t i = 0; i < pfw_lane_count(tree); i++)
        first = PFW_MIN(first, pfw_lane_at(tree, i)->start);
    char date[64] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){first / 1000000000}, &parts))
        strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", &parts);
    pfw_buf_printf(out,
                   "[\n%s\"timestamp\",\"value\":\"%s\"}},\n%s\"format\",\"value\":\"call_tree\"}}",
                   record, date, record);
}

typedef struct {
    const pfw_tree *tree;
    pfw_chrome_processes processes;
    pfw_buf line, key, work[2];
} chrome_tree;

static void write_record(void *writer, pfw_text record)
{
    pfw_write(writer, pfw_text_of(",\n"));
    pfw_write(writer, record);
}

static pfw_value label_of(chrome_tree *c, pfw_label_kind kind, const pfw_thread *thread)
{
    return pfw_find_label(&c->tree->labels, kind, thread, &c->key);
}

/* Begins the line anew. */
static void put_tag(chrome_tree *c, pfw_tag_kind kind, const pfw_thread *thread)
{
    pfw_process_tag tag = {thread->host, or_zero(thread->pid), label_of(c, PFW_LABEL_RANK, thread),
                           label_of(c, PFW_LABEL_PROGRAM, thread)};
    c->line.size = 0;
    pfw_put_tag(kind, &tag, &c->line);
}

static void write_line(chrome_tree *c, pfw_writer *writer)
{
    if (!c->line.failed)
        pfw_chrome_write(&c->processes, pfw_buf_view(&c->line));
    if ((c->line.failed || c->key.failed || c->processes.failed) && writer->failure.code == PFW_OK)
        (void)pfw_fail_memory(&writer->failure);
}

static void write_name(chrome_tree *c, pfw_label_kind kind, const pfw_thread *thread,
                       pfw_writer *writer)
{
    pfw_value name = label_of(c, kind, thread);
    if (!pfw_value_exists(name))
        return;
    bool is_thread = kind == PFW_LABEL_THREAD;
    put_tag(c, is_thread ? PFW_TAG_METADATA : PFW_TAG_PROCESS_NAME, thread);
    pfw_buf_printf(&c->line, "{\"name\":\"%s_name\"", is_thread ? "thread" : "process");
    put_ids(thread, &c->line);
    pfw_buf_string(&c->line, ",\"ph\":\"M\",\"args\":{");
    pfw_json_put_value(&c->line, "name", name);
    pfw_buf_string(&c->line, "}}");
    write_line(c, writer);
}

/* As pfw_choose_chrome_base does. It is after no lane's start. */
static int64_t choose_base(chrome_tree *c)
{
    int64_t least = pfw_lane_count(c->tree) ? INT64_MAX : 0;
    for (size_t i = 0; i < pfw_lane_count(c->tree); i++) {
        const pfw_lane *lane = pfw_lane_at(c->tree, i);
        int64_t base;
        if (!pfw_value_as_integer(pfw_value_as_number(label_of(c, PFW_LABEL_BASE, &lane->thread)),
                                  &base))
            return 0;
        least = PFW_MIN(least, PFW_MIN(base, lane->start));
    }
    return PFW_MAX(least, 0);
}

/* An array has no wrapper that could say it. */
static void write_base(chrome_tree *c, int64_t base_ns, const pfw_thread *thread,
                       pfw_writer *writer)
{
    put_tag(c, PFW_TAG_METADATA, thread);
    pfw_buf_string(&c->line, "{\"name\":\"CM\",\"cat\":\"dftracer\"");
    put_ids(thread, &c->line);
    pfw_buf_printf(&c->line, ",\"ph\":\"M\",\"args\":{\"name\":\"%s\",\"value\":\"%" PRId64 "\"}}",
                   PFW_BASE_SETTING, base_ns);
    write_line(c, writer);
}

static bool begins_process(const pfw_tree *tree, size_t lane)
{
    return lane == 0 || pfw_process_order(&pfw_lane_at(tree, lane - 1)->thread,
                                          &pfw_lane_at(tree, lane)->thread) != 0;
}

void pfw_write_tree_chrome(const pfw_tree *tree, uint32_t max_depth, pfw_writer *writer,
                           const pfw_stop *stop)
{
    chrome_tree c = {
        .tree = tree,
        .processes = {.write = write_record, .state = writer, .additions = PFW_ADD_NAMES}};
    pfw_copy_kind kind = {.command = "call-tree", .options = max_depth, .is_filtered = true};
    writer->is_chrome = true;
    if (!tree->was_loaded) /* its own first record stands for the mark of a copy */
        (void)pfw_writer_read_ancestry(writer, tree->sources, kind);
    int64_t base_ns = choose_base(&c);
    put_header(tree, &c.line);
    pfw_write_buf(writer, &c.line);
    for (size_t i = 0; i < pfw_lane_count(tree); i++) {
        const pfw_lane *lane = pfw_lane_load(tree, i, writer);
        if (base_ns && begins_process(tree, i))
            write_base(&c, base_ns, &lane->thread, writer);
        put_tag(&c, PFW_TAG_EVENT, &lane->thread);
        size_t tag_size = c.line.size;
        for (uint32_t k = 0; k < lane->count && pfw_writer_goes_on(writer, stop); k++) {
            if (!is_shown(&lane->calls[k], max_depth))
                continue;
            c.line.size = tag_size;
            put_event(tree, lane, &lane->calls[k], base_ns, c.work, &c.line);
            write_line(&c, writer);
        }
    }
    for (size_t i = 0; i < pfw_lane_count(tree); i++) {
        const pfw_thread *thread = &pfw_lane_at(tree, i)->thread;
        if (begins_process(tree, i))
            write_name(&c, PFW_LABEL_PROCESS, thread, writer);
        write_name(&c, PFW_LABEL_THREAD, thread, writer);
    }
    pfw_chrome_write_names(&c.processes);
    c.line.size = 0;
    c.line.failed |= c.processes.failed || c.key.failed;
    pfw_end_trace(writer, &tree->losses, ",\n", "");
    pfw_buf_string(&c.line, "\n]\n");
    pfw_write_buf(writer, &c.line);
    pfw_chrome_processes_free(&c.processes);
    pfw_buf *working[] = {&c.line, &c.key, &c.work[0], &c.work[1]};
    for (size_t i = 0; i < PFW_COUNT(working); i++)
        pfw_buf_free(working[i]);
}
