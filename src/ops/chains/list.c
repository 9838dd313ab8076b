/* list.c - pfw_chain_sequence. */
#include "chunk/datum.h"
#include "event/times.h"
#include "ops/chains/sequence.h"
#include "output/writer.h"
#include "json/writer.h"

typedef struct {
    pfw_sequencer sequencer;
    pfw_writer writer;
    pfw_buf line;
} row_list;

static void list_step(void *state, const pfw_chain_step *step, pfw_text args)
{
    row_list *l = state;
    const pfw_thread *thread = pfw_step_thread(&l->sequencer, step->thread);
    pfw_buf *out = &l->line;
    pfw_buf_printf(out, "{\"sign\":\"%c\"", "+-!"[step->sign]);
    pfw_json_put_value(
        out, "name",
        pfw_text_value(PFW_STRING, pfw_dictionary_text(&l->sequencer.dictionary, step->name)));
    pfw_json_put_value(out, "ts", pfw_time_value(step->time));
    pfw_json_put_value(
        out, "host",
        pfw_text_value(PFW_STRING, pfw_value_text(thread->host, (char[PFW_NUMBER_TEXT]){0})));
    pfw_json_put_value(out, "pid", thread->pid);
    pfw_json_put_value(out, "tid", thread->tid);
    pfw_buf_string(out, ",\"args\":{");
    if (args.size)
        pfw_buf_add(out, args.data + 1, args.size - 1);
    pfw_buf_string(out, "}}\n");
    pfw_write_buf(&l->writer, out);
}

static pfw_status check_writer(void *state, pfw_error *err)
{
    return pfw_writer_check(&((row_list *)state)->writer, err);
}

pfw_status pfw_chain_sequence(pfw_trace *trace, const pfw_filter *filter, const pfw_output *output,
                              pfw_error *err)
{
    row_list l = {.sequencer = {.scope = PFW_CHAIN_ALL,
                                .with_args = true,
                                .take_step = list_step,
                                .end_sequence = check_writer,
                                .state = &l}};
    pfw_plan plan = {0};
    pfw_status st = pfw_writer_init(&l.writer, output, (pfw_format[]){PFW_FORMAT_NDJSON, 0}, err);
    if (st == PFW_OK)
        st = pfw_prepare(trace, filter, l.writer.output.path, &plan, err);
    if (st == PFW_OK)
        st = pfw_writer_open(&l.writer, trace, err);
    if (st == PFW_OK &&
        pfw_scan_completed(st = pfw_read_sequences(&l.sequencer, trace, &plan, err)))
        st = pfw_writer_commit(&l.writer, st, err);
    pfw_sequencer_free(&l.sequencer);
    pfw_plan_free(&plan);
    pfw_writer_close(&l.writer);
    pfw_buf_free(&l.line);
    return st;
}
