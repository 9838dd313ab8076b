#include "ops/job/io_by_process.h"

const pfw_job_process *pfw_process_of_group(const pfw_io_fold *f, const pfw_group *group)
{
    int64_t place;
    pfw_value value = pfw_dictionary_value(&f->dictionary, group->key[f->fold.part_count - 2]);
    bool is_known =
        pfw_value_as_integer(value, &place) && (uint64_t)place < PFW_JOB_PROCESS_COUNT(f->job);
    return is_known ? &PFW_JOB_PROCESSES(f->job)[place] : NULL;
}

void pfw_io_sum_add(pfw_io_sum *sum, const pfw_io_fold *f, const pfw_group *group)
{
    pfw_text kind = pfw_dictionary_text(&f->dictionary, group->key[f->fold.part_count - 1]);
    bool reads = pfw_text_is(kind, "read"), writes = pfw_text_is(kind, "write");
    sum->calls += group->calls;
    sum->time += pfw_limbs_get(group->time.sum);
    sum->read += reads ? pfw_limbs_get(group->size.sum) : 0;
    sum->written += writes ? pfw_limbs_get(group->size.sum) : 0;
    sum->reads |= reads;
    sum->writes |= writes;
}

void pfw_add_io_cells(pfw_table_builder *table, const pfw_io_sum *sum)
{
    pfw_cell_count(table, sum->calls);
    pfw_cell_count(table, (__int128)sum->read);
    pfw_cell_count(table, (__int128)sum->written);
    pfw_cell_seconds(table, (__int128)sum->time);
}

static pfw_status begin(void *state, pfw_op_call *call, pfw_error *err)
{
    (void)call;
    pfw_io_fold *f = state;
    f->fold.query = &f->io.query;
    const char *calls = "cat in [\"POSIX\", \"STDIO\", \"sys\"] and exists(io_kind)";
    return pfw_plan_make(&f->io, &(pfw_filter){.struct_size = sizeof(pfw_filter), .query = calls},
                         err);
}

static pfw_status scan(void *state, pfw_op_call *call, pfw_error *err)
{
    pfw_io_fold *f = state;
    PFW_TRY(pfw_load_job(call->trace, err));
    f->job = call->trace->job;
    pfw_fold_job job = {.folds = &f->fold, .count = 1, .dictionary = &f->dictionary};
    return pfw_run_folds(call->trace, &call->plan, &job, err);
}

pfw_status pfw_run_io_fold(const pfw_table_kind *tables, const char *const *fields,
                           pfw_op_call call, const pfw_output *output, pfw_error *err)
{
    pfw_io_fold f = {.call = call, .dictionary = PFW_DICTIONARY_INIT};
    for (; *fields; fields++)
        pfw_fold_key(&f.fold, PFW_PART_FIELD, *fields);
    pfw_fold_key(&f.fold, PFW_PART_FIELD, PFW_PROCESS_FIELD);
    pfw_fold_key(&f.fold, PFW_PART_FIELD, "io_kind");
    pfw_status st = pfw_run_steps(&(pfw_steps){.tables = tables, .begin = begin, .scan = scan}, &f,
                                  &f.call, output, err);
    pfw_groups_clear(&f.fold.groups);
    pfw_dictionary_free(&f.dictionary);
    pfw_plan_free(&f.io);
    return st;
}
