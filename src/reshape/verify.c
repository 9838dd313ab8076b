/* verify.c - reads written traces back, and compares their events with the input's. */
#include <inttypes.h>

#include "reshape/copy.h"

typedef struct {
    pfw_line_style style;
    pfw_event_digest digest;
} digester;

static pfw_status add_batch(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    return pfw_add_lines(&((digester *)state)->style, selected) ? PFW_OK : pfw_fail_memory(err);
}

static pfw_status add_buffer(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    (void)err;
    pfw_add_digest(&((digester *)state)->digest, pfw_line_batch_of(buffer));
    return PFW_OK;
}

/* A copy may have inherited losses, but no damage of its own. */
static pfw_status check_soundness(void *state, const pfw_file_end *end, pfw_error *err)
{
    const pfw_damage *damage = &end->report->damage;
    if (memcmp(damage->counts, damage->inherited, sizeof damage->counts) == 0)
        return PFW_OK;
    return pfw_fail(err, PFW_ECORRUPT, "%s is damaged",
                    ((digester *)state)->style.trace->inputs[end->input].file->path);
}

static pfw_status digest_events(pfw_trace *trace, pfw_line_style style, bool is_copy,
                                pfw_event_digest *digest, pfw_error *err)
{
    digester d = {.style = style};
    d.style.trace = trace;
    d.style.with_digest = true;
    pfw_consumer consumer = {.needs = PFW_LINE_NEEDS,
                             .add = add_batch,
                             .emit = add_buffer,
                             .end_file = is_copy ? check_soundness : NULL,
                             .clear = pfw_clear_line_batch,
                             .state = &d};
    pfw_status st = pfw_scan(trace, &consumer, NULL, err);
    *digest = d.digest;
    return st;
}

pfw_status pfw_digest_events(pfw_trace *trace, pfw_line_style style, pfw_event_digest *digest,
                             pfw_error *err)
{
    return digest_events(trace, style, false, digest, err);
}

pfw_status pfw_verify_events(const pfw_line_style *style, const pfw_buf *paths,
                             pfw_event_digest expected, const char *shown, pfw_error *err)
{
    pfw_options options = {.struct_size = sizeof options,
                           .threads = style->trace->options.threads,
                           .index_mode = PFW_INDEX_OFF,
                           .cancel = style->trace->options.cancel};
    pfw_event_digest found = {0};
    pfw_trace *copy = NULL;
    pfw_error cause;
    pfw_status st = PFW_OK;
    if (paths->size)
        st = pfw_trace_open(PFW_ITEMS(paths, const char *), PFW_LENGTH(paths, const char *),
                            &options, &copy, &cause);
    if (copy && (st = pfw_trace_begin(copy, NULL, &cause)) == PFW_OK)
        st = digest_events(copy, *style, true, &found, &cause);
    pfw_trace_close(copy);
    if (st == PFW_ENOMEM || st == PFW_ECANCELED)
        return pfw_fail_as(err, &cause);
    if (st != PFW_OK)
        return pfw_fail(err, PFW_ECORRUPT, "verification of %s failed: %s", shown, cause.message);
    if (found.events != expected.events)
        return pfw_fail(err, PFW_ECORRUPT,
                        "verification of %s failed: it has %" PRIu64
                        " events, and the input has %" PRIu64,
                        shown, found.events, expected.events);
    return found.sum == expected.sum
               ? PFW_OK
               : pfw_fail(
                     err, PFW_ECORRUPT,
                     "verification of %s failed: an event, or a name, host, rank or unit that it "
                     "uses, differs from the input's",
                     shown);
}
