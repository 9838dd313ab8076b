#include "exec/steps.h"

static pfw_status run(const pfw_steps *steps, void *state, pfw_op_call *call,
                      pfw_table_choice *choice, pfw_error *err)
{
    pfw_writer *writer = &call->writer;
    call->main_table = steps->tables->name;
    PFW_TRY(steps->begin(state, call, err));
    call->writes_table = !steps->report || pfw_wants_table(&call->table, writer);
    if (call->writes_table)
        PFW_TRY(
            pfw_choose_table(choice, steps->tables, call->main_table, &call->table, state, err));
    PFW_TRY(pfw_prepare_together(call->trace, call->filter, writer->output.path, &call->plan, err));
    PFW_TRY(pfw_writer_open_for(writer, call->trace, err));
    pfw_status st = steps->scan(state, call, err);
    if (!pfw_holds_result(call->trace, st))
        return st;
    if (steps->report && !call->writes_table)
        steps->report(state, writer);
    else
        pfw_write_chosen(choice, state, writer, &call->trace->stop);
    return pfw_writer_commit(writer, st, err);
}

pfw_status pfw_run_steps(const pfw_steps *steps, void *state, pfw_op_call *call,
                         const pfw_output *output, pfw_error *err)
{
    pfw_table_choice choice = {0};
    pfw_status st = pfw_writer_init(&call->writer, output, pfw_table_formats, err);
    if (st == PFW_OK)
        st = run(steps, state, call, &choice, err);
    pfw_table_choice_free(&choice);
    pfw_plan_free(&call->plan);
    pfw_writer_close(&call->writer);
    return st;
}
